variable "ttl" { default = 60 }

resource "terraform_data" "site" {
  input = { user = "auth/userpass/users/ann", ttl = var.ttl }
}

resource "vault_generic_endpoint" "user" {
  path         = "auth/userpass/users/ann"
  disable_read = true
  data_json    = jsonencode({ password = "first", token_ttl = var.ttl })
}

resource "vault_generic_endpoint" "password" {
  path           = "${terraform_data.site.output.user}/password"
  disable_read   = true
  disable_delete = true
  data_json      = jsonencode({ password = "real" })
  depends_on     = [vault_generic_endpoint.user]
}
