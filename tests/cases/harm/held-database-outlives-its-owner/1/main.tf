variable "owner" { default = "ann" }
variable "users" {
  type    = list(string)
  default = ["ann", "bob"]
}

resource "postgresql_role" "user" {
  for_each = toset(var.users)
  name     = each.key
}

resource "postgresql_database" "shop" {
  name     = "shop"
  encoding = "utf8"
  owner    = var.owner == "" ? null : postgresql_role.user[var.owner].name
}
