variable "endpoints" { default = 1 }

resource "vault_auth_backend" "apps" {
  path = "apps"
  type = "approle"
}

resource "terraform_data" "site" {
  input = { backend = vault_auth_backend.apps.path, endpoints = var.endpoints }
}

resource "vault_approle_auth_backend_role" "shop" {
  backend        = terraform_data.site.output.backend
  role_name      = "shop"
  token_policies = ["shop"]
  lifecycle { prevent_destroy = true }
}

resource "vault_generic_endpoint" "policies" {
  count        = var.endpoints
  path         = "auth/apps/role/shop/policies"
  data_json    = jsonencode({ token_policies = ["shop"] })
  disable_read = true
  depends_on   = [vault_approle_auth_backend_role.shop]
}
