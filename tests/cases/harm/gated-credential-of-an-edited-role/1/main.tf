variable "uses" { default = 50 }
variable "description" { default = "apps" }

resource "terraform_data" "settings" {
  input = { role = "app", uses = var.uses, description = var.description }
}

resource "vault_auth_backend" "approle" {
  type        = "approle"
  description = var.description
}

resource "vault_approle_auth_backend_role" "app" {
  backend            = vault_auth_backend.approle.path
  role_name          = "app"
  secret_id_num_uses = var.uses
}

resource "vault_approle_auth_backend_role_secret_id" "app" {
  backend    = vault_auth_backend.approle.path
  role_name  = terraform_data.settings.output.role
  depends_on = [vault_approle_auth_backend_role.app]
}
