"""Policies and their kinds, for a real kube-apiserver and for us."""

import contextlib
import itertools

from tests.kube import eventually

API = "admissionregistration.k8s.io/v1"
_PLURALS = {
    "ValidatingAdmissionPolicy": "validatingadmissionpolicies",
    "ValidatingAdmissionPolicyBinding": "validatingadmissionpolicybindings",
}
_markers = (f"marker-{number}" for number in itertools.count())


def rule(group="*", resource="*", **others):
    return {"apiGroups": [group], "apiVersions": ["*"], "operations": ["*"], "resources": [resource], **others}


def policy(name, *validations, rules=None, **spec):
    """A validation may be just its expression."""
    checks = [{"expression": each} if isinstance(each, str) else each for each in validations]
    constraints = {"resourceRules": rules or [rule()]} | spec.pop("matchConstraints", {})
    spec = {"matchConstraints": constraints, "validations": checks, **spec}
    return {"apiVersion": API, "kind": "ValidatingAdmissionPolicy", "metadata": {"name": name}, "spec": spec}


def binding(policy_name, *actions, name=None, **spec):
    spec = {"policyName": policy_name, "validationActions": [*actions] or ["Deny"], **spec}
    metadata = {"name": name or policy_name}
    return {"apiVersion": API, "kind": "ValidatingAdmissionPolicyBinding", "metadata": metadata, "spec": spec}


def open_crd(group, kind, scope="Namespaced", versions=("v1",)):
    """Its objects may hold anything, and have the status subresource."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    common = {"served": True, "schema": schema, "subresources": {"status": {}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.lower()}s.{group}"},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [{"name": each, "storage": each == versions[0], **common} for each in versions],
        },
    }


def _path(document):
    return f"/apis/{API}/{_PLURALS[document['kind']]}"


def would_install(kube, document):
    return kube.request("POST", f"{_path(document)}?dryRun=All&fieldValidation=Strict", document)


@contextlib.contextmanager
def in_force(kube, documents):
    """The server loads policies in order, so once a last one refuses its marker, all of them are in force."""
    name = next(_markers)
    last = [policy(name, "false", rules=[rule("", "configmaps", resourceNames=[name])]), binding(name)]
    marker = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}
    with contextlib.ExitStack() as stack:
        for document in (*documents, *last):
            answer = kube.request("POST", _path(document), document)
            assert answer.status == 201, answer.body
            stack.callback(kube.request, "DELETE", f"{_path(document)}/{document['metadata']['name']}")
        path = "/api/v1/namespaces/default/configmaps?dryRun=All"
        eventually(lambda: kube.request("POST", path, marker).status == 422, "the policies never came into force")
        yield
