variable "release" { default = 1 }

resource "terraform_data" "types" {
  input = { pki = "pki", kv = "kv", users = "userpass", apps = "approle", root = "root-${var.release}", release = var.release }
}

resource "vault_mount" "pki" {
  path = "pki"
  type = terraform_data.types.output.pki
}

resource "vault_pki_secret_backend_root_cert" "root" {
  backend     = vault_mount.pki.path
  type        = "internal"
  common_name = "root-${var.release}"
  key_name    = "root"
}

resource "vault_mount" "strict" {
  path    = "strict"
  type    = terraform_data.types.output.kv
  options = { version = "2" }
}

resource "vault_kv_secret_backend_v2" "strict" {
  count        = var.release == 1 ? 1 : 0
  mount        = vault_mount.strict.path
  cas_required = true
}

resource "vault_mount" "plain" {
  path = "plain"
  type = terraform_data.types.output.kv
}

resource "vault_kv_secret" "config" {
  count     = var.release == 1 ? 1 : 0
  path      = "${vault_mount.plain.path}/config"
  data_json = jsonencode({ a = "b" })
}

resource "vault_mount" "once" {
  path    = "once"
  type    = terraform_data.types.output.kv
  options = { version = "2" }
}

resource "vault_kv_secret_v2" "once" {
  mount     = vault_mount.once.id
  name      = "a"
  options   = { cas = "0" }
  data_json = jsonencode({ release = var.release })
}

resource "vault_mount" "checked" {
  path    = "checked"
  type    = terraform_data.types.output.kv
  options = { version = "2" }
}

resource "vault_kv_secret_v2" "checked" {
  mount     = vault_mount.checked.id
  name      = "a"
  data_json = jsonencode({ release = var.release })

  custom_metadata {
    cas_required = true
  }
}

resource "vault_auth_backend" "users" {
  path = "users"
  type = terraform_data.types.output.users
}

resource "vault_generic_endpoint" "ann" {
  count                = var.release == 1 ? 1 : 0
  path                 = "auth/${vault_auth_backend.users.path}/users/ann"
  disable_delete       = true
  ignore_absent_fields = true
  data_json            = jsonencode({ password = "secret" })
}

resource "vault_mount" "versioned" {
  path    = "versioned"
  type    = terraform_data.types.output.kv
  options = { version = "2" }
}

resource "vault_kv_secret_v2" "versioned" {
  mount     = vault_mount.versioned.id
  name      = "a"
  data_json = jsonencode({ release = var.release })
}

resource "vault_mount" "late" {
  path = "late"
  type = terraform_data.types.output.pki
}

resource "vault_pki_secret_backend_root_cert" "late" {
  backend     = vault_mount.late.path
  type        = "internal"
  common_name = terraform_data.types.output.root
  key_name    = "root"
}

resource "vault_mount" "steady" {
  path = "steady"
  type = terraform_data.types.output.pki
}

resource "vault_pki_secret_backend_root_cert" "steady" {
  backend     = vault_mount.steady.id
  type        = "internal"
  common_name = "root"
}

resource "vault_auth_backend" "apps" {
  path = "apps"
  type = terraform_data.types.output.apps
}

resource "vault_approle_auth_backend_role" "app" {
  backend          = vault_auth_backend.apps.path
  role_name        = "app"
  local_secret_ids = var.release != 1
}
