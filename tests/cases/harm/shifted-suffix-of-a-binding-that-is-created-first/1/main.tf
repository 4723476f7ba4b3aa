variable "role" { default = "edit" }
variable "users" {
  type    = list(string)
  default = ["ann", "bob"]
}

resource "random_id" "suffix" {
  count       = length(var.users)
  byte_length = 3
  keepers     = { user = var.users[count.index] }
}

resource "kubernetes_role_binding_v1" "access" {
  count = length(var.users)
  metadata { name = "access-${random_id.suffix[count.index].hex}" }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = var.role
  }
  subject {
    api_group = "rbac.authorization.k8s.io"
    kind      = "User"
    name      = var.users[count.index]
  }

  lifecycle {
    create_before_destroy = true
  }
}
