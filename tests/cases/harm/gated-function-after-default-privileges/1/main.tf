variable "release" { default = 1 }

resource "terraform_data" "settings" {
  input = { database = "postgres", release = var.release }
}

resource "postgresql_role" "reader" {
  name = "reader"
}

resource "postgresql_default_privileges" "reader" {
  count       = var.release - 1
  database    = "postgres"
  role        = postgresql_role.reader.name
  owner       = "postgres"
  object_type = "function"
  privileges  = ["EXECUTE"]
}

resource "postgresql_function" "answer" {
  database   = terraform_data.settings.output.database
  name       = "answer"
  returns    = "integer"
  language   = "sql"
  body       = "select 42"
  depends_on = [postgresql_default_privileges.reader]
}
