variable "edited" { default = false }

locals {
  teams = var.edited ? ["bob"] : ["ann", "bob"]
}

resource "kubernetes_namespace_v1" "team" {
  for_each = toset(["ann", "bob"])

  metadata {
    name   = each.key
    labels = var.edited ? { tier = "gold" } : {}
  }
}

resource "kubernetes_labels" "policy" {
  count       = length(local.teams)
  api_version = "v1"
  kind        = "Namespace"
  labels      = { "pod-security.kubernetes.io/enforce" = "restricted" }

  metadata {
    name = kubernetes_namespace_v1.team[local.teams[count.index]].metadata[0].name
  }
}
