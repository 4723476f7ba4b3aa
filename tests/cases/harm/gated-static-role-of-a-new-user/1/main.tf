variable "server" {}
variable "revision" { default = 1 }
variable "password" { default = null }

provider "postgresql" {
  sslmode = "disable"
}

resource "terraform_data" "settings" {
  input = { backend = vault_mount.database.path, revision = var.revision }
}

resource "postgresql_role" "app" {
  name     = "app"
  login    = true
  password = var.password
}

resource "vault_mount" "database" {
  path = "database"
  type = "database"
}

resource "vault_database_secret_backend_connection" "main" {
  backend       = vault_mount.database.path
  name          = "main"
  allowed_roles = ["*"]

  postgresql {
    connection_url = "postgresql://${var.server}/postgres?sslmode=disable"
  }
}

resource "vault_database_secret_backend_static_role" "app" {
  backend         = terraform_data.settings.output.backend
  name            = "app"
  db_name         = vault_database_secret_backend_connection.main.name
  username        = postgresql_role.app.name
  rotation_period = 86400
}
