resource "terraform_data" "settings" {
  input = { usual = "UTF8", special = null }
}

resource "postgresql_role" "ann" {
  name = "ann"
}

resource "postgresql_database" "encoded" {
  name     = "encoded"
  encoding = terraform_data.settings.output.special
}

resource "postgresql_database" "owned" {
  name     = "owned"
  encoding = terraform_data.settings.output.usual
}

resource "postgresql_database" "same" {
  name     = "same"
  encoding = terraform_data.settings.output.usual
}
