variable "release" { default = 1 }

resource "terraform_data" "settings" {
  input = { database = "postgres", release = var.release }
}

resource "postgresql_role" "reader" {
  name = "reader"
}

resource "postgresql_grant" "reader" {
  database    = terraform_data.settings.output.database
  role        = postgresql_role.reader.name
  schema      = "public"
  object_type = "table"
  privileges  = ["SELECT"]
}
