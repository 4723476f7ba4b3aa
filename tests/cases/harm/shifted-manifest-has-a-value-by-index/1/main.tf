variable "teams" {
  type    = list(string)
  default = ["ann", "bob", "cat"]
}

resource "kubernetes_manifest" "priority" {
  count = length(var.teams)
  manifest = {
    apiVersion = "scheduling.k8s.io/v1"
    kind       = "PriorityClass"
    metadata   = { name = var.teams[count.index] }
    value      = 1000 - count.index
  }
}
