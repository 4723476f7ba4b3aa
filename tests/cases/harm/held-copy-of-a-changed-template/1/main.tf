variable "schemas" {
  type    = set(string)
  default = ["app"]
}

resource "postgresql_database" "blank" {
  name = "blank"
}

resource "postgresql_schema" "blank" {
  for_each = var.schemas
  name     = each.key
  database = postgresql_database.blank.name
}

resource "postgresql_database" "shop" {
  name       = "shop"
  encoding   = "utf8"
  template   = postgresql_database.blank.name
  depends_on = [postgresql_schema.blank]
}
