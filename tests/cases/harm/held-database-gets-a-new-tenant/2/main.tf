variable "name" { default = "ann" }
variable "owner" { default = "ann" }

resource "postgresql_role" "user" {
  for_each = toset(["ann", "bob"])
  name     = each.key
}

resource "postgresql_database" "tenant" {
  name     = var.name
  encoding = "utf8"
  owner    = postgresql_role.user[var.owner].name

  lifecycle {
    prevent_destroy = true
  }
}
