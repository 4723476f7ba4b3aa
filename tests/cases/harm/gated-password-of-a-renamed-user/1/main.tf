variable "user" { default = "ann" }

resource "terraform_data" "site" {
  input = { length = 12, user = var.user, other = "reports" }
}

resource "random_password" "known" {
  length = terraform_data.site.output.length
}

resource "postgresql_role" "known" {
  name     = "${var.user}_app"
  password = random_password.known.result
}

resource "random_password" "unknown" {
  length = terraform_data.site.output.length
}

resource "postgresql_role" "unknown" {
  name     = terraform_data.site.output.user
  password = random_password.unknown.result
}

resource "random_password" "other" {
  length = terraform_data.site.output.length
}

resource "postgresql_role" "other" {
  name     = terraform_data.site.output.other
  password = random_password.other.result
}
