variable "revision" { default = 1 }

resource "terraform_data" "settings" {
  input = { namespace = "default", revision = var.revision }
}

resource "postgresql_database" "shop" {
  name = "shop"
}

resource "kubernetes_secret_v1" "database" {
  metadata { name = "database" }
  data = { URL = "postgres://db/${postgresql_database.shop.name}" }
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
            secret_ref { name = kubernetes_secret_v1.database.metadata[0].name }
          }
        }
      }
    }
  }
}
