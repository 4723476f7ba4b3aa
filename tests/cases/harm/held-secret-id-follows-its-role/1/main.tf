variable "ttl" { default = 6000 }
variable "looked_up" { default = 3000 }

resource "vault_auth_backend" "approle" {
  type = "approle"
}

resource "vault_approle_auth_backend_role" "app" {
  backend       = vault_auth_backend.approle.path
  role_name     = "app"
  secret_id_ttl = var.ttl
}

resource "vault_approle_auth_backend_role_secret_id" "app" {
  backend   = vault_auth_backend.approle.path
  role_name = vault_approle_auth_backend_role.app.role_name
}

resource "terraform_data" "ttl" {
  input = var.looked_up
}

resource "vault_approle_auth_backend_role" "late" {
  backend       = vault_auth_backend.approle.path
  role_name     = "late"
  secret_id_ttl = terraform_data.ttl.output
}

resource "vault_approle_auth_backend_role_secret_id" "late" {
  backend   = vault_auth_backend.approle.path
  role_name = vault_approle_auth_backend_role.late.role_name
}
