variable "edit" { default = 1 }

resource "terraform_data" "site" {
  input = { name = "hstore", edit = var.edit }
}

provider "postgresql" {
  database = "shop${var.edit}"
}

resource "postgresql_extension" "pairs" {
  name = terraform_data.site.output.name
}
