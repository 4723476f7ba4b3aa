variable "image" { default = "web:1" }

resource "terraform_data" "settings" {
  input = { name = "web", image = var.image }
}

resource "kubernetes_deployment_v1" "web" {
  wait_for_rollout = false
  metadata { name = "web" }
  spec {
    selector { match_labels = { app = "web" } }
    template {
      metadata { labels = { app = "web" } }
      spec {
        container {
          name  = "web"
          image = var.image
        }
      }
    }
  }
}

resource "kubernetes_env" "mode" {
  api_version = "apps/v1"
  kind        = "Deployment"
  container   = "web"
  metadata {
    name      = terraform_data.settings.output.name
    namespace = "default"
  }
  env {
    name  = "MODE"
    value = "live"
  }
  depends_on = [kubernetes_deployment_v1.web]
}
