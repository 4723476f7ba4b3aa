variable "release" { default = "1" }

resource "time_sleep" "rollout" {
  create_duration = "2s"
  triggers        = { release = var.release }
}

resource "terraform_data" "mount" {
  input      = { path = "shop", release = var.release }
  depends_on = [time_sleep.rollout]
}

resource "vault_kv_secret_backend_v2" "shop" {
  mount        = terraform_data.mount.output.path
  cas_required = var.release != "1"
}

resource "vault_kv_secret_v2" "app" {
  mount     = "shop"
  name      = "app"
  data_json = jsonencode({ release = var.release })
}
