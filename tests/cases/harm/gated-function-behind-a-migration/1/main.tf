variable "migration" { default = 1 }

resource "terraform_data" "settings" {
  input = { database = "postgres", migration = var.migration }
}

resource "terraform_data" "migration" {
  triggers_replace = var.migration

  provisioner "local-exec" {
    command = "psql -d postgres -c \"drop type if exists mood; create type mood as enum ('good')\""
  }
}

resource "postgresql_function" "score" {
  database = terraform_data.settings.output.database
  name     = "score"
  returns  = "integer"
  language = "sql"
  body     = "select 1"
  arg {
    name = "of"
    type = "mood"
  }
  depends_on = [terraform_data.migration]
}
