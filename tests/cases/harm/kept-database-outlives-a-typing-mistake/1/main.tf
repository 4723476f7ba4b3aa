variable "edit" { default = 1 }

resource "terraform_data" "site" {
  input = { name = "UTF8", edit = var.edit }
}

resource "postgresql_database" "shop" {
  name     = "shop"
  encoding = terraform_data.site.output.name

  connection_limit = var.edit == 1 ? 20 : 20000000000
}
