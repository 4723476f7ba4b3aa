variable "apps" {
  type    = list(string)
  default = ["edge", "mail", "shop"]
}

resource "vault_auth_backend" "approle" {
  type = "approle"
}

resource "vault_approle_auth_backend_role" "app" {
  count            = length(var.apps)
  backend          = vault_auth_backend.approle.path
  role_name        = var.apps[count.index]
  local_secret_ids = count.index == 0
}
