variable "sql" { default = "create table orders as select 1 as total" }

resource "terraform_data" "migration" {
  triggers_replace = var.sql

  provisioner "local-exec" {
    command = "psql -c '${var.sql}'"
  }
}

resource "terraform_data" "database" {
  input      = { name = "postgres", after = var.sql }
  depends_on = [terraform_data.migration]
}

resource "postgresql_publication" "orders" {
  name     = "orders"
  database = terraform_data.database.output.name
  tables   = ["public.orders"]
}
