variable "release" { default = 1 }

resource "terraform_data" "names" {
  input = { copy = "copy.txt", second = "second-copy.txt", plain = "plain.txt", release = var.release }
}

resource "terraform_data" "build" {
  triggers_replace = var.release

  provisioner "local-exec" {
    command = "echo ${var.release} > built.txt"
  }
}

resource "local_file" "copy" {
  filename   = terraform_data.names.output.copy
  source     = "built.txt"
  depends_on = [terraform_data.build]
}

resource "local_file" "by_hand" {
  filename = terraform_data.names.output.second
  source   = "by-hand.txt"
}

resource "local_file" "plain" {
  filename = terraform_data.names.output.plain
  content  = "plain"
}

resource "time_sleep" "after_build" {
  create_duration = "1ms"
  triggers        = { name = terraform_data.names.output.copy }
  depends_on      = [terraform_data.build]
}

resource "time_sleep" "alone" {
  create_duration = "1ms"
  triggers        = { name = terraform_data.names.output.copy }
}

resource "terraform_data" "step" {
  triggers_replace = terraform_data.names.output.plain

  provisioner "local-exec" {
    command = "sh step.sh"
  }
}
