variable "owner" { default = "ann" }

resource "terraform_data" "site" {
  input = { encoding = "UTF8", owner = var.owner }
}

resource "postgresql_role" "user" {
  for_each = toset(["ann", "bob"])
  name     = each.key
}

resource "postgresql_database" "ledger" {
  name  = "ledger"
  owner = postgresql_role.user["ann"].name
}

resource "postgresql_database" "shop" {
  name     = "shop"
  encoding = terraform_data.site.output.encoding
  owner    = postgresql_role.user[var.owner].name

  alter_object_ownership = true
}
