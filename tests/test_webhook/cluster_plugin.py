"""The queues, and rules on kinds from CRDs and on some of Kubernetes' own."""

import fault
from admission import Operation, rules
from admission.kubernetes import Cluster
from api_types import Reference
from tests.test_webhook import plugin

FIELDS = {"template": {"type": "string"}, "archive": {"type": "string"}, "copies": {"type": "integer", "default": 1}}
SPEC = {"type": "object", "properties": FIELDS}
SCALE = {"scale": {"specReplicasPath": ".spec.copies", "statusReplicasPath": ".status.copies"}}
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
            {"name": name, "served": True, "storage": name == "v1", "schema": SCHEMA, "subresources": SCALE}
            for name in ("v1", "v2")
        ],
    },
}
NOT_INSTALLED = DEFINITION | {
    "metadata": {"name": "archives.webhook.example.com"},
    "spec": DEFINITION["spec"] | {"names": {"kind": "Archive", "plural": "archives"}},
}
REFERENCES = {
    "Consumer": [Reference("spec.template", to="PodTemplate"), Reference("spec.archive", to="Archive")],
    "Deployment": [Reference("spec.template.spec.volumes[].configMap.name", to="ConfigMap")],
}
cluster = Cluster([DEFINITION, NOT_INSTALLED], references=REFERENCES)
Deployment, Pod = cluster.kind("apps/v1", "Deployment"), cluster.kind("v1", "Pod")
Consumer, PodTemplate = cluster.kind(plugin.API_VERSION, "Consumer"), cluster.kind("v1", "PodTemplate")


@rules.validator(PodTemplate, operations=[Operation.CREATE])
def pinned(request):
    if any(each.image.endswith(":latest") for each in request.object.template.spec.containers):
        yield fault.Invalid("must not use latest", field="template.spec.containers")


@rules.validator(Deployment)
def few_replicas(request):
    if request.object.spec.replicas > 5:
        yield fault.Invalid("must be at most 5", field="spec.replicas")


@rules.validator(Pod, operations=[Operation.UPDATE, Operation.DELETE])
def undisturbed(request):
    if "precious" in request.old.metadata.labels:
        yield fault.Forbidden("is precious")


kinds = tuple(dict.fromkeys((*plugin.kinds, *cluster.kinds, Deployment, Pod)))
admissions = (
    *plugin.admissions,
    pinned,
    few_replicas,
    undisturbed,
    rules.Sum(Consumer, "spec.copies", 3),
    rules.Defaults(PodTemplate, {"metadata": {"labels": {"checked": "yes"}}}),
)
