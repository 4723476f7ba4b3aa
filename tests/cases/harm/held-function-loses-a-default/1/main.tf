variable "body" { default = "select a" }
variable "has_default" { default = true }

resource "postgresql_function" "next" {
  name     = "next"
  language = "sql"
  returns  = "int"
  body     = var.body
  arg {
    name    = "a"
    type    = "int"
    default = var.has_default ? "1" : null
  }
}
