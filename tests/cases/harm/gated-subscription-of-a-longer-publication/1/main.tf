variable "tables" {
  type    = list(string)
  default = ["public.a"]
}

variable "conninfo" {}

resource "terraform_data" "settings" {
  input = { conninfo = var.conninfo, tables = var.tables }
}

resource "postgresql_publication" "all" {
  name     = "everything"
  database = "postgres"
  tables   = var.tables
}

resource "postgresql_subscription" "copy" {
  name         = "everything_copied"
  database     = "copy"
  conninfo     = terraform_data.settings.output.conninfo
  publications = [postgresql_publication.all.name]
  create_slot  = false
}
