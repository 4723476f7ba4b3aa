variable "users" {
  type    = list(string)
  default = ["ann", "bob"]
}

resource "terraform_data" "site" {
  input = { rotation = "2024", users = var.users }
}

resource "random_password" "user" {
  count   = length(var.users)
  length  = 16
  keepers = { rotation = terraform_data.site.output.rotation }
}

resource "postgresql_role" "user" {
  for_each = toset(var.users)
  name     = each.key
  login    = true
  password = random_password.user[index(var.users, each.key)].result
}

output "second" {
  value     = random_password.user[1].result
  sensitive = true
}
