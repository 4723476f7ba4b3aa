variable "kind" { default = "User" }

resource "terraform_data" "site" {
  input = { role = "view", kind = var.kind }
}

resource "kubernetes_role_binding_v1" "view" {
  metadata { name = "view" }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = terraform_data.site.output.role
  }
  subject {
    kind = var.kind
    name = "ci"
  }
}
