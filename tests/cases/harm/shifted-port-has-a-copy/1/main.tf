variable "apps" {
  type    = list(string)
  default = ["a", "b"]
}

resource "kubernetes_service_v1" "app" {
  count = length(var.apps)
  metadata { name = var.apps[count.index] }
  spec {
    port { port = 8000 + count.index }
  }
}
