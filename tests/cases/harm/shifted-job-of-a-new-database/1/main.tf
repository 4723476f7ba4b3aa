variable "encoding" { default = "UTF8" }
variable "jobs" {
  type    = list(string)
  default = ["warm", "seed"]
}

resource "postgresql_database" "shop" {
  name     = "shop"
  encoding = var.encoding
}

resource "kubernetes_job_v1" "task" {
  count               = length(var.jobs)
  wait_for_completion = false
  metadata { name = var.jobs[count.index] }
  spec {
    template {
      metadata {}
      spec {
        restart_policy = "Never"
        container {
          name  = "task"
          image = "task"
          args  = ["postgres://db/${postgresql_database.shop.name}"]
        }
      }
    }
  }
}
