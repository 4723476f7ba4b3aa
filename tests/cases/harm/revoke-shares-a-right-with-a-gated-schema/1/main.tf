variable "grants" { default = 1 }

resource "terraform_data" "site" {
  input = { database = "postgres", grants = var.grants }
}

resource "postgresql_role" "reader" { name = "reader" }

resource "postgresql_schema" "shop" {
  name     = "shop"
  database = terraform_data.site.output.database
  policy {
    role  = postgresql_role.reader.name
    usage = true
  }
}

resource "postgresql_grant" "reader" {
  count       = var.grants
  role        = postgresql_role.reader.name
  database    = "postgres"
  schema      = postgresql_schema.shop.name
  object_type = "schema"
  privileges  = ["USAGE"]
}
