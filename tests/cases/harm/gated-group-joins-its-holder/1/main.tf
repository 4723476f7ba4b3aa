variable "swapped" { default = false }

resource "terraform_data" "site" {
  input = { generation = 1, swapped = var.swapped }
}

resource "terraform_data" "generation" {
  input = terraform_data.site.output.generation
}

resource "postgresql_role" "inner" {
  name  = "inner"
  roles = var.swapped ? ["outer"] : []

  lifecycle {
    replace_triggered_by = [terraform_data.generation]
  }
}

resource "postgresql_role" "outer" {
  name  = "outer"
  roles = var.swapped ? [] : [postgresql_role.inner.name]
}
