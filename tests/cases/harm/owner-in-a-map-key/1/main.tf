variable "owner" { default = "ann" }

resource "kubernetes_namespace_v1" "box" {
  for_each = toset([var.owner])
  metadata {
    name   = "box"
    labels = { (each.key) = "owner" }
  }
}
