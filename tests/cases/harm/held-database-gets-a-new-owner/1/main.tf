variable "owner" { default = "ann" }
variable "with_contents" { default = true }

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
  encoding = "utf8"
  owner    = postgresql_role.user[var.owner].name

  alter_object_ownership = var.with_contents
}
