variable "revision" { default = 1 }
variable "login" {
  type    = map(string)
  default = { user = "app", realm = "old" }
}

resource "terraform_data" "settings" {
  input = { stage = "live", revision = var.revision }
}

resource "random_id" "suffix" {
  byte_length = 4
  keepers     = { stage = terraform_data.settings.output.stage }

  lifecycle {
    prevent_destroy = true
  }
}

resource "vault_kv_secret_v2" "login" {
  mount               = "secret"
  name                = "app/login-${random_id.suffix.hex}"
  data_json           = jsonencode(var.login)
  delete_all_versions = true

  lifecycle {
    create_before_destroy = true
  }
}
