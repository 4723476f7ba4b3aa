variable "team" { default = "operations" }
variable "external" { default = false }

resource "terraform_data" "settings" {
  input = { type = "internal", team = var.team, external = var.external }
}

resource "vault_identity_group" "admins" {
  name              = "admins"
  type              = terraform_data.settings.output.type
  metadata          = { team = var.team }
  policies          = ["admin"]
  external_policies = var.external
}
