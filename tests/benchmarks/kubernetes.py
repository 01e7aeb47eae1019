"""`admission validate` with a cluster's rules, as a whole process, against the kyverno command."""

import sys
import tempfile
from pathlib import Path

import yaml

from tests.benchmarks.command import best, once
from tests.benchmarks.results import Result
from tests.benchmarks.workload import ADMISSION, program
from tests.test_kubernetes.crds import INT_OR_STRING, INTEGER, STRING, crd, list_of, map_of, record, ruled

READER = "import gc, sys, admission._yaml as y; gc.disable(); kept = [*y.documents(sys.argv[1])]; gc.freeze()"
CONTAINERS = "object.spec.template.spec.containers"
EXPRESSIONS = [
    "object.spec.replicas <= 5",
    "has(object.metadata.labels) && 'team' in object.metadata.labels",
    f"{CONTAINERS}.all(c, c.image.startsWith('images.example/') && !c.image.endsWith(':latest'))",
    f"{CONTAINERS}.all(c, quantity(c.resources.limits.memory).isLessThan(quantity('2Gi')))",
]


def policy():
    head = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "workloads"}}
    rule = {"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["deployments"]}
    spec = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": e} for e in EXPRESSIONS]}
    binding = {"policyName": "workloads", "validationActions": ["Deny"]}
    return [
        head | {"kind": "ValidatingAdmissionPolicy", "spec": spec},
        head | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding},
    ]


def workload(index, replicas=2, api_version="apps/v1", kind="Deployment"):
    name = f"app-{index}"
    container = {"name": "main", "image": f"images.example/{name}:1", "resources": {"limits": {"memory": "256Mi"}}}
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}}
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"name": name, "namespace": "default", "labels": {"team": "shop"}},
        "spec": {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template},
    }


def definition(number):
    """It describes `workload`, with three of the checks of the policy, and has 200 more fields and 20 more rules."""
    name = STRING | {"maxLength": 63, "pattern": "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"}
    memory = ruled(INT_OR_STRING | {"maxLength": 20}, "quantity(string(self)).isLessThan(quantity('2Gi'))")
    image = ruled(STRING | {"maxLength": 200}, "self.startsWith('images.example/') && !self.endsWith(':latest')")
    container = record("name", name=name, image=image, resources=record(limits=record(memory=memory)))
    pod = record(containers=list_of(container, "map", "name"))
    fields = {f"field{index}": name | {"description": "What this field is for. " * 8} for index in range(9)}
    rest = {
        f"part{part}": ruled(record(**fields), f"has(self.field0) || size(self.field1) > {part}") for part in range(20)
    }
    spec = record(
        replicas=INTEGER | {"maximum": 5, "default": 1},
        selector=record(matchLabels=map_of(STRING)),
        template=record(metadata=record(labels=map_of(STRING)), spec=pod),
        **rest,
    )
    return crd(spec, kind=f"App{number}")


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data):
        return True


def run():
    kyverno = ["env", "KUBECONFIG=none", program("kyverno"), "apply", "policy.yaml", "--resource"]
    with tempfile.TemporaryDirectory() as folder:

        def write(name, listed):
            Path(folder, name).write_text(yaml.dump_all(listed, Dumper=_Dumper, sort_keys=False))
            return name

        def ours(option, rules, name, count):
            return [ADMISSION, "validate", option, rules, name], f"ok: {count} "

        def jobs(count, replicas=2):
            name = write(f"{count}.yaml", (workload(index, replicas) for index in range(count)))
            custom = write(
                f"custom-{name}", (workload(each, replicas, "example.com/v1", "App0") for each in range(count))
            )
            theirs = [*kyverno, name], f"pass: {count}, fail: 0"
            return ours("--policies", "policy.yaml", name, count), ours("--crds", "own.yaml", custom, count), theirs

        write("policy.yaml", policy())
        write("own.yaml", [definition(0)])
        for command, _ in jobs(1, replicas=6):
            once(command, folder, status=1)  # all really do check

        many = ours("--crds", write("hundred.yaml", map(definition, range(100))), "custom-1.yaml", 1)
        readings = (([sys.executable, "-c", READER, name], "") for name in ("hundred.yaml", "own.yaml"))
        guarded, custom, theirs, among, all_read, one_read = best(10, folder, *jobs(1), many, *readings)
        yield Result("one Deployment under a policy", guarded[0], theirs[0], "kyverno", "s", at_most=1)
        yield Result("one object of a CRD", custom[0], theirs[0], "kyverno on a Deployment", "s", at_most=1)
        beyond = among[0] - (all_read[0] - one_read[0])
        yield Result("one object among 100 CRDs, less reading them", beyond, custom[0], "its own CRD", "s", at_most=2)

        *both, peer = jobs(10_000)
        (guarded, custom), [theirs] = best(3, folder, *both), best(1, folder, peer)
        yield Result("10,000 Deployments under a policy", guarded[0], theirs[0], "kyverno", "s", at_most=1 / 15)
        yield Result("10,000 Deployments under a policy, memory", guarded[1], theirs[1], "kyverno", "MiB", at_most=1)
        yield Result("10,000 objects of a CRD", custom[0], theirs[0], "kyverno on Deployments", "s", at_most=1 / 15)
