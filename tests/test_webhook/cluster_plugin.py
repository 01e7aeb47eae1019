"""The queues, and rules on a kind from a CRD and on one of Kubernetes' own."""

import fault
from admission import Operation, rules
from admission.kubernetes import Cluster
from api_types import Reference
from tests.test_webhook import plugin

SPEC = {"type": "object", "properties": {"template": {"type": "string"}, "copies": {"type": "integer", "default": 1}}}
SCHEMA = {"openAPIV3Schema": {"type": "object", "properties": {"spec": SPEC}}}
DEFINITION = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "consumers.webhook.example.com"},
    "spec": {
        "group": "webhook.example.com",
        "scope": "Namespaced",
        "names": {"kind": "Consumer", "plural": "consumers"},
        "versions": [
            {"name": name, "served": True, "storage": name == "v1", "schema": SCHEMA} for name in ("v1", "v2")
        ],
    },
}
cluster = Cluster([DEFINITION], references={"Consumer": [Reference("spec.template", to="PodTemplate")]})
Consumer, PodTemplate = cluster.kind(plugin.API_VERSION, "Consumer"), cluster.kind("v1", "PodTemplate")


@rules.validator(PodTemplate, operations=[Operation.CREATE])
def pinned(request):
    if any(each.image.endswith(":latest") for each in request.object.template.spec.containers):
        yield fault.Invalid("must not use latest", field="template.spec.containers")


kinds = (*plugin.kinds, *cluster.kinds)
admissions = (
    *plugin.admissions,
    pinned,
    rules.Sum(Consumer, "spec.copies", 3),
    rules.Defaults(PodTemplate, {"metadata": {"labels": {"checked": "yes"}}}),
)
