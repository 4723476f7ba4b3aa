variable "revision" { default = 1 }
variable "namespace" { default = true }
variable "releases" { default = 1 }

resource "terraform_data" "settings" {
  input = { name = "key", revision = var.revision }
}

resource "helm_release" "platform" {
  count  = var.releases
  name   = "platform"
  chart  = "./chart"
  values = ["namespace: ${var.namespace}"]
}

resource "kubernetes_secret_v1" "key" {
  metadata {
    name      = terraform_data.settings.output.name
    namespace = "keys"
  }
  data = { key = "made once" }

  lifecycle {
    prevent_destroy = true
  }
}
