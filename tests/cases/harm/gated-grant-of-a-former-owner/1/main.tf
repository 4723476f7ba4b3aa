variable "owner" { default = "app" }

resource "postgresql_role" "user" {
  for_each = toset(["app", "admin"])
  name     = each.key
}

resource "postgresql_database" "shop" {
  name                   = "shop"
  owner                  = postgresql_role.user[var.owner].name
  alter_object_ownership = true
}

resource "terraform_data" "site" {
  input = { schema = "public", owner = var.owner }
}

resource "postgresql_grant" "app" {
  database    = postgresql_database.shop.name
  role        = "app"
  schema      = terraform_data.site.output.schema
  object_type = "table"
  privileges  = ["SELECT"]
}
