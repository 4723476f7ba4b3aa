variable "old" { default = 1 }

resource "postgresql_database" "shop" {
  name     = "shop"
  encoding = "utf8"
}

resource "postgresql_role" "reader" {
  name = "reader"
}

resource "postgresql_default_privileges" "old" {
  count       = var.old
  database    = postgresql_database.shop.name
  role        = postgresql_role.reader.name
  owner       = "postgres"
  object_type = "table"
  privileges  = ["SELECT"]
}

resource "time_sleep" "slow" {
  count            = var.old
  destroy_duration = "1s"
  depends_on       = [postgresql_default_privileges.old]
}

resource "postgresql_default_privileges" "new" {
  count       = 1 - var.old
  database    = postgresql_database.shop.name
  role        = postgresql_role.reader.name
  owner       = "postgres"
  object_type = "table"
  privileges  = ["SELECT", "INSERT"]
}
