variable "limit" { default = 1 }
variable "migration" { default = 1 }
variable "extensions" { default = 0 }

resource "terraform_data" "settings" {
  input = { database = "postgres", limit = var.limit, migration = var.migration, extensions = var.extensions }
}

resource "postgresql_role" "reader" {
  name             = "reader"
  connection_limit = var.limit
}

resource "postgresql_extension" "buffers" {
  count    = var.extensions
  name     = "pg_buffercache"
  database = "postgres"
}

# Its own value is unknown in the plan, so only the apply can tell whether it runs.
resource "terraform_data" "migration" {
  triggers_replace = terraform_data.settings.output.migration

  provisioner "local-exec" {
    command = "psql -d postgres -c 'drop view if exists report; create view report as select 1'"
  }
}

resource "postgresql_grant" "tables" {
  database    = terraform_data.settings.output.database
  schema      = "public"
  role        = postgresql_role.reader.name
  object_type = "table"
  privileges  = ["SELECT"]
  depends_on  = [terraform_data.migration, postgresql_extension.buffers]
}
