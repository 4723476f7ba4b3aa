variable "release" { default = 1 }
variable "users" {
  type    = list(string)
  default = ["ann", "bob", "cy"]
}

resource "vault_mount" "kv" {
  path    = "kv"
  type    = "kv"
  options = { version = "2" }
}

resource "vault_kv_secret_v2" "user" {
  count     = length(var.users)
  mount     = vault_mount.kv.path
  name      = var.users[count.index]
  options   = { cas = "0" }
  data_json = jsonencode({ release = var.release })
}
