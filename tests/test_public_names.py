"""What is exported is a promise: a name may be added here, but never taken away."""

import importlib
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PUBLIC = {
    "fault": """
        BadRequest Conflict Fault Forbidden Internal Invalid NotFound PayloadTooLarge Unauthorized Unavailable
    """,
    "api_types": """
        GVK AtLeastOne AtMostOne Collection Constraint Distinct DnsLabel ExactlyOne Json Length Metadata Pattern
        Range Reference Resource Sugar SugarContext json_schema secret
    """,
    "api_types.v1alpha1": """
        KINDS Bucket ConfigMap Function KVStore Namespace Policy Secret Site Workflow WorkflowRun
    """,
    "api_types.gateway": """
        KINDS A2aAgent ApiKey CachePolicy Guardrail McpServer Model ObservabilityExporter ProviderKey
        RateLimitPolicy
    """,
    "admission": """
        Admission BlobProber ControlPlane DecisionLog Identity KVProber Mode Mutating Operation Outcome Page Phase
        Pipeline Request Review Rollout Step Store StoreReader StoreView Transaction Validating builtin rules
    """,
    "admission.rules": "Defaults Immutable MaxSize Quota Unique integrity mutator validator",
    "admission.builtin": """
        BucketDeletionProtection BucketQuota DefaultResourceGroup KVStoreDeletionProtection KVStoreQuota
        LinkDeletionProtection LinkValidity PolicyValidity SitePrefixImmutable Validate WorkflowRunContract
        WorkflowRunPayload admissions gateway_admissions
    """,
    "admission.control_plane": "ControlPlane Page Store Transaction",
    "admission.stores": "BuiltinStore lock_postgres lock_postgres_async open_store",
    "admission.files": "FileSource Finding Report Snapshot load",
    "admission.server": "Access Authenticator Authorizer Metrics Token Tokens create_app",
    "admission.testing": """
        StoreContract assert_allowed assert_denied assert_idempotent assert_mutated assert_skipped assert_warned
        stored
    """,
    "admission.cli": "main",
    "admission.config": "",
}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_package_exports_exactly_these_names(name):
    package = importlib.import_module(name)
    assert sorted(getattr(package, "__all__", ())) == sorted(PUBLIC[name].split())
    assert all(hasattr(package, exported) for exported in PUBLIC[name].split())


def test_every_other_module_is_private():
    files = (file for top in ("fault", "api_types", "admission") for file in (ROOT / top).rglob("*.py"))
    modules = {".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__") for file in files}
    assert {module for module in modules if "._" not in module} == PUBLIC.keys()
