variable "revision" { default = 1 }
variable "login" { default = false }

resource "terraform_data" "settings" {
  input = { namespace = "default", revision = var.revision }
}

resource "helm_release" "app" {
  name      = "app"
  namespace = terraform_data.settings.output.namespace
  chart     = "./chart"
  values    = concat(["replicas: 1"], var.login ? ["login: true"] : [])
}
