variable "team" { default = "shop" }
variable "sql" { default = "select 1" }

resource "terraform_data" "settings" {
  input = { namespace = "default", team = var.team, sql = var.sql }
}

resource "kubernetes_config_map_v1" "script" {
  metadata {
    name   = "script"
    labels = { team = var.team }
  }
  data = { SQL = var.sql }
}

resource "kubernetes_job_v1" "migrate" {
  wait_for_completion = false
  metadata {
    name      = "migrate"
    namespace = terraform_data.settings.output.namespace
  }
  spec {
    template {
      metadata {}
      spec {
        restart_policy = "Never"
        container {
          name  = "migrate"
          image = "migrate"
          env_from {
            config_map_ref { name = kubernetes_config_map_v1.script.metadata[0].name }
          }
        }
      }
    }
  }
}

resource "kubernetes_pod_v1" "check" {
  target_state = ["Pending"]
  metadata {
    name      = "check"
    namespace = terraform_data.settings.output.namespace
  }
  spec {
    restart_policy = "Never"
    container {
      name  = "check"
      image = "check"
      env_from {
        config_map_ref { name = kubernetes_config_map_v1.script.metadata[0].name }
      }
    }
  }
}
