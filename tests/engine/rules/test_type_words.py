"""What the words of real resource types are taken to say."""

import pytest

from standfast.addresses import parse_instance as at
from standfast.engine.rules.type_words import configures_a_service, is_a_bundle, issues_credentials, runs_once


@pytest.mark.parametrize(
    ("question", "yes", "no"),
    [
        (issues_credentials, "vault_gcp_secret_static_account", "google_service_account"),
        (issues_credentials, "vault_database_secret_backend_static_role", "vault_database_secret_backend_role"),
        (configures_a_service, "vault_pki_secret_backend_issuer", "vault_pki_secret_backend_role"),
        (runs_once, "kubernetes_job_v1", "kubernetes_cron_job_v1"),
        (is_a_bundle, "aws_eks_addon", "aws_eks_cluster"),
        (is_a_bundle, "aws_cloudformation_stack", "openstack_compute_instance_v2"),
        (is_a_bundle, "flux_kustomization", "flux_bootstrap_git"),
        (is_a_bundle, "azurerm_resource_group_template_deployment", "kubernetes_deployment_v1"),
    ],
)
def test_a_type_is_told_from_its_neighbour(question, yes, no):
    assert question(at(f"{yes}.it"))
    assert not question(at(f"{no}.it"))
