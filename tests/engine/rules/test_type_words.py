"""What the words of real resource types are taken to say."""

from unittest.mock import Mock

import pytest

from standfast.addresses import parse_instance as at
from standfast.engine.rules.type_words import (
    configures_a_service,
    governs,
    is_a_bundle,
    is_an_authority,
    issues_credentials,
    runs_once,
)
from standfast.language.values.model import ObjectValue


@pytest.mark.parametrize(
    ("question", "yes", "no"),
    [
        (issues_credentials, "vault_gcp_secret_static_account", "google_service_account"),
        (issues_credentials, "vault_database_secret_backend_static_role", "vault_database_secret_backend_role"),
        (is_an_authority, "vault_pki_secret_backend_intermediate_set_signed", "vault_pki_secret_backend_cert"),
        (is_an_authority, "vault_pki_secret_backend_root_cert", "vault_pki_secret_backend_root_sign_intermediate"),
        (configures_a_service, "vault_pki_secret_backend_issuer", "vault_pki_secret_backend_role"),
        (is_a_bundle, "aws_eks_addon", "aws_eks_cluster"),
        (is_a_bundle, "aws_cloudformation_stack", "openstack_compute_instance_v2"),
        (is_a_bundle, "flux_kustomization", "flux_bootstrap_git"),
        (is_a_bundle, "azurerm_resource_group_template_deployment", "kubernetes_deployment_v1"),
    ],
)
def test_a_type_is_told_from_its_neighbour(question, yes, no):
    assert question(at(f"{yes}.it"))
    assert not question(at(f"{no}.it"))


@pytest.mark.parametrize("form", [lambda kind: ObjectValue(kind=kind), "apiVersion: v1\nkind: {}\n".format])
@pytest.mark.parametrize(
    ("question", "yes", "no"),
    [(governs, "ResourceQuota", "Secret"), (governs, "LimitRange", "Service"), (runs_once, "Job", "CronJob")],
)
def test_a_manifest_is_told_by_its_kind(question, yes, no, form):
    def manifest(kind):
        return Mock(address=at("any_manifest.it"), before=ObjectValue(body=form(kind)))

    assert question(manifest(yes))
    assert not question(manifest(no))
