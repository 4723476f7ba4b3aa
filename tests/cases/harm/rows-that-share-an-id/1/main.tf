variable "skip" { default = 0 }

locals {
  rights = slice([["blue", "read"], ["blue", "write"], ["green", "read"]], var.skip, 3)
}

resource "vault_identity_group" "team" {
  for_each          = toset(["blue", "green"])
  name              = each.key
  external_policies = true
}

resource "vault_identity_group_policies" "right" {
  count     = length(local.rights)
  group_id  = vault_identity_group.team[local.rights[count.index][0]].id
  policies  = [local.rights[count.index][1]]
  exclusive = false
}
