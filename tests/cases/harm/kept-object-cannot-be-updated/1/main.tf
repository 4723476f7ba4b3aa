variable "edit" { default = 1 }

resource "terraform_data" "site" {
  input = { name = "pg_trgm", edit = var.edit }
}

resource "postgresql_extension" "search" {
  name    = terraform_data.site.output.name
  version = var.edit == 1 ? "1.6" : "1.5"
}
