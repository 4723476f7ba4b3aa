variable "revision" { default = 1 }
variable "default_ttl" { default = 7200 }
variable "root" { default = "first" }

resource "terraform_data" "settings" {
  input = { backend = vault_mount.pki.path, revision = var.revision }
}

resource "vault_mount" "pki" {
  path                      = "pki"
  type                      = "pki"
  default_lease_ttl_seconds = var.default_ttl
  max_lease_ttl_seconds     = 86400
}

resource "vault_pki_secret_backend_root_cert" "root" {
  for_each    = toset([var.root])
  backend     = vault_mount.pki.path
  type        = "internal"
  common_name = each.key
  key_type    = "ec"
  key_bits    = 256
  ttl         = "86400"
}

resource "vault_pki_secret_backend_config_issuers" "default" {
  backend = vault_mount.pki.path
  default = vault_pki_secret_backend_root_cert.root[var.root].issuer_id
}

resource "vault_pki_secret_backend_role" "hosts" {
  backend        = vault_mount.pki.path
  name           = "hosts"
  allow_any_name = true
}

resource "vault_pki_secret_backend_cert" "host" {
  for_each    = toset(["web"])
  backend     = terraform_data.settings.output.backend
  name        = vault_pki_secret_backend_role.hosts.name
  common_name = each.key
  ttl         = "3600"
  depends_on  = [vault_pki_secret_backend_config_issuers.default]
}

resource "vault_pki_secret_backend_cert" "created_first" {
  backend     = terraform_data.settings.output.backend
  name        = vault_pki_secret_backend_role.hosts.name
  common_name = "mail"
  depends_on  = [vault_pki_secret_backend_config_issuers.default]

  lifecycle {
    create_before_destroy = true
  }
}
