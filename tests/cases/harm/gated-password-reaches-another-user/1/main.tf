variable "user" { default = "ann" }

resource "terraform_data" "site" {
  input = { length = 12, user = var.user }
}

resource "vault_mount" "kv" {
  path = "kv"
  type = "kv"
}

resource "random_password" "stored" {
  length  = terraform_data.site.output.length
  special = false
}

resource "random_password" "write_only" {
  length  = terraform_data.site.output.length
  special = false
}

resource "random_password" "document" {
  length  = terraform_data.site.output.length
  special = false
}

resource "random_password" "url" {
  length  = terraform_data.site.output.length
  special = false
}

resource "random_id" "unmarked" {
  byte_length = terraform_data.site.output.length
}

resource "terraform_data" "stored" {
  input = random_password.stored.result
}

resource "postgresql_role" "stored" {
  name     = "${var.user}_stored"
  password = terraform_data.stored.output
}

resource "postgresql_role" "write_only" {
  for_each            = toset([var.user])
  name                = "${each.key}_write_only"
  password_wo         = random_password.write_only.result
  password_wo_version = 1
}

resource "postgresql_role" "unmarked" {
  name     = "${var.user}_unmarked"
  password = random_id.unmarked.hex
}

resource "vault_kv_secret" "document" {
  path      = "${vault_mount.kv.path}/document"
  data_json = jsonencode({ username = var.user, password = random_password.document.result })
}

resource "vault_kv_secret" "url" {
  path      = "${vault_mount.kv.path}/url"
  data_json = jsonencode({ url = "postgres://${var.user}:${random_password.url.result}@db" })
}

resource "random_password" "more" {
  for_each = toset(["role", "key", "lines", "list", "neighbour", "field", "described"])
  length   = terraform_data.site.output.length
  special  = false
}

resource "vault_auth_backend" "approle" {
  type = "approle"
}

resource "vault_approle_auth_backend_role" "all" {
  for_each  = toset(["ann", "bob"])
  backend   = vault_auth_backend.approle.path
  role_name = each.key
}

resource "vault_approle_auth_backend_role_secret_id" "role" {
  backend   = vault_auth_backend.approle.path
  role_name = vault_approle_auth_backend_role.all[var.user].role_name
  secret_id = random_password.more["role"].result
}

resource "vault_kv_secret" "key" {
  path      = "${vault_mount.kv.path}/key"
  data_json = jsonencode({ (var.user) = random_password.more["key"].result })
}

resource "vault_kv_secret" "lines" {
  path      = "${vault_mount.kv.path}/lines"
  data_json = jsonencode({ env = "DB_USER=${var.user}\nDB_PASSWORD=${random_password.more["lines"].result}\n" })
}

resource "vault_database_secrets_mount" "described" {
  path        = "described"
  description = "Set up by ${var.user}"

  postgresql {
    name              = "main"
    connection_url    = "postgres://{{username}}:{{password}}@127.0.0.1:1/main"
    username          = "vault"
    password          = random_password.more["described"].result
    verify_connection = false
  }
}

resource "vault_kv_secret" "list" {
  path = "${vault_mount.kv.path}/list"
  data_json = jsonencode({
    users = "\"${var.user}\" \"${random_password.more["list"].result}\"\n\"cy\" \"${random_password.more["neighbour"].result}\"\n"
  })
}

resource "vault_kv_secret" "field" {
  path      = "${vault_mount.kv.path}/field"
  data_json = jsonencode({ DB_ROLE = var.user, DB_PASSWORD = random_password.more["field"].result })
}
