variable "release" { default = 1 }
variable "uses" { default = 9 }

resource "terraform_data" "site" {
  input = { role = "app", uses = var.uses, release = var.release }
}

resource "vault_auth_backend" "approle" {
  type = "approle"
}

resource "vault_approle_auth_backend_role" "app" {
  backend        = vault_auth_backend.approle.path
  role_name      = "app"
  token_num_uses = terraform_data.site.output.uses
}

resource "vault_approle_auth_backend_role_secret_id" "app" {
  backend    = vault_auth_backend.approle.path
  role_name  = terraform_data.site.output.role
  depends_on = [vault_approle_auth_backend_role.app]
}
