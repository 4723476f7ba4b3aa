variable "key" { default = "user" }

resource "terraform_data" "settings" {
  input = { stage = "live", key = var.key }
}

resource "random_id" "suffix" {
  byte_length = 4
  keepers     = { stage = terraform_data.settings.output.stage }
}

resource "kubernetes_config_map_v1" "settings" {
  metadata { generate_name = "settings-${random_id.suffix.hex}-" }
  data = { (var.key) = "app" }

  lifecycle {
    create_before_destroy = true
  }
}
