variable "functions" { default = 1 }

resource "terraform_data" "settings" {
  input = { schema = "public", functions = var.functions }
}

resource "postgresql_function" "report" {
  count    = var.functions
  database = "postgres"
  name     = "report${count.index}"
  returns  = "integer"
  language = "sql"
  body     = "select 1"
}

resource "postgresql_grant" "nobody" {
  database    = "postgres"
  schema      = terraform_data.settings.output.schema
  role        = "public"
  object_type = "function"
  privileges  = []
  depends_on  = [postgresql_function.report]
}
