variable "edit" { default = 1 }

resource "terraform_data" "site" {
  input = { type = "kv", edit = var.edit }
}

resource "vault_mount" "shop" {
  path    = "shop${var.edit}"
  type    = terraform_data.site.output.type
  options = { version = var.edit == 1 ? "2" : "1" }
  lifecycle { create_before_destroy = true }
}
