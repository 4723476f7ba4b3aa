variable "revision" { default = 1 }

resource "terraform_data" "site" {
  input = { zone = "east", host = "db1", revision = var.revision }
}

ephemeral "random_password" "app" {
  length  = 16
  special = false
}

resource "postgresql_role" "app" {
  name                = "app"
  login               = true
  password_wo         = ephemeral.random_password.app.result
  password_wo_version = "1"
  lifecycle { replace_triggered_by = [terraform_data.site.output.host] }
}

resource "vault_kv_secret_v2" "app" {
  mount                = "secret"
  name                 = "app-${terraform_data.site.output.zone}"
  data_json_wo         = jsonencode({ password = ephemeral.random_password.app.result, host = terraform_data.site.output.host })
  data_json_wo_version = 1
}
