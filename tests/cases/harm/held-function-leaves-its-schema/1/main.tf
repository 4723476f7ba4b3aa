variable "in_schema" { default = true }

resource "postgresql_schema" "old" {
  name = "old"
}

resource "postgresql_function" "answer" {
  schema   = var.in_schema ? postgresql_schema.old.name : null
  name     = "answer"
  returns  = "int"
  language = "sql"
  body     = "select 42"
}
