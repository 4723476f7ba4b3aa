variable "schemas" { default = 1 }

resource "postgresql_schema" "app" {
  count = var.schemas
  name  = "app"
}

resource "postgresql_function" "one" {
  name     = "one"
  schema   = one(postgresql_schema.app[*].name)
  language = "sql"
  returns  = "int"
  body     = "select 1"
}
