variable "live" { default = "blue" }

resource "vault_identity_entity" "user" {
  for_each = toset(["ann", "bob"])
  name     = each.key
}

resource "vault_identity_group" "blue" {
  name                       = "blue"
  external_member_entity_ids = var.live == "blue"
  member_entity_ids          = var.live == "blue" ? null : [vault_identity_entity.user["bob"].id]
}

resource "vault_identity_group" "green" {
  name                       = "green"
  external_member_entity_ids = true
}

data "external" "live" {
  program    = ["sh", "-c", "echo '{\"name\": \"'$(vault kv get -field=name secret/live)'\"}'"]
  depends_on = [vault_identity_group.blue, vault_kv_secret_v2.live]
}

resource "vault_kv_secret_v2" "live" {
  mount     = "secret"
  name      = "live"
  data_json = jsonencode({ name = var.live })
}

resource "vault_identity_group_member_entity_ids" "live" {
  group_id          = data.external.live.result.name == "blue" ? vault_identity_group.blue.id : vault_identity_group.green.id
  member_entity_ids = [vault_identity_entity.user["ann"].id]
}
