variable "key" { default = "a" }
variable "root" { default = "first" }

resource "vault_mount" "pki" {
  for_each = toset([var.key])
  path     = "pki"
  type     = "pki"
}

resource "vault_pki_secret_backend_root_cert" "root" {
  backend     = vault_mount.pki[var.key].path
  type        = "internal"
  common_name = var.root
  key_name    = "root"
}
