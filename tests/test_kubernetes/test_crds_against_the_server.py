"""Seeded CRDs, objects and edits, each put to a real kube-apiserver and to `Cluster`. SEED and SCALE give more."""

import collections
import os
import random
import re

import pytest

from admission.kubernetes import Cluster
from fault import Invalid
from tests.kube import CRDS
from tests.test_kubernetes import random_crds
from tests.test_kubernetes.crds import ANYTHING, INTEGER, STRING, crd, crd_of, list_of, record, ruled, version

pytestmark = pytest.mark.slow

SEED, SCALE = os.environ.get("SEED", "0"), int(os.environ.get("SCALE", "1"))
SERVER_SET = ("uid", "resourceVersion", "creationTimestamp", "generation", "managedFields")
MISFIT = re.compile(r"invalid data|Invalid [\w-]+ formatted string|Invalid duration")
CHECK_ONLY = "?dryRun=All&fieldValidation=Strict"


def our_refusal(definition):
    try:
        Cluster([definition])
    except Invalid as fault:
        return str(fault)
    return None


def their_refusal(kube, definition):
    try:
        answer = kube.request("POST", CRDS + CHECK_ONLY, definition)
    except ConnectionResetError:
        return "the server hung up, as it does on a few bad definitions"
    return None if answer.status == 201 else answer.body["message"]


def sound_schema(rng, depth):
    while our_refusal(crd(schema := random_crds.schema(rng, depth))):
        pass
    return schema


def random_definition(rng, kind, group):
    """Its version `lax` takes anything, so objects that are already invalid can be stored."""
    spec = record(**{key: sound_schema(rng, 2) for key in "abc"}, replicas=INTEGER)
    root = record(spec=spec, status=record(a=sound_schema(rng, 1)), top=sound_schema(rng, 0))
    if rng.random() < 0.3 and not our_refusal(crd(ruled(spec, "has(self.a)"))):
        root = ruled(root, "!has(self.spec) || has(self.spec.a) || self.metadata.name.endsWith('0')")
    if rng.random() < 0.3 and "default" in root["properties"]["status"]["properties"]["a"]:
        root["properties"]["status"]["default"] = {}
    scale = {"scale": {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}}
    subresources = rng.choice([{}, {"status": {}}, {"status": {}} | scale])
    other = record(spec=record(a=spec["properties"]["a"], d=INTEGER | {"default": 1}))
    versions = [version("v1", root, subresources=subresources), version("lax", {"type": "object"} | ANYTHING)]
    return crd_of(*rng.choice([versions, versions, versions[::-1]]), version("v2", other), kind=kind, group=group)


def formats_definition(group):
    return crd(
        record(**{name: list_of(STRING | {"format": name}) | {"maxItems": 999} for name in random_crds.FORMATS}),
        group=group,
    )


class Comparison:
    def __init__(self, kube, definition):
        self.kube, self.cluster, self.spec = kube, Cluster([definition]), definition["spec"]
        self.differences, self.verdicts = [], collections.Counter()

    def root(self, name):
        return next(each for each in self.spec["versions"] if each["name"] == name)["schema"]["openAPIV3Schema"]

    def document(self, version_name, content, **metadata):
        head = {"apiVersion": f"{self.spec['group']}/{version_name}", "kind": self.spec["names"]["kind"]}
        return content | head | {"metadata": metadata}

    def path(self, document):
        return f"/apis/{document['apiVersion']}/namespaces/default/{self.spec['names']['plural']}"

    def compare(self, document, old=None, subresource=None):
        path = "/".join(filter(None, (self.path(document), old and old["metadata"]["name"], subresource)))
        answer = self.kube.request("PUT" if old else "POST", path + CHECK_ONLY, document)
        review = self.cluster.review(document, old, subresource=subresource)
        self.verdicts[bool(old), review.allowed] += 1
        # The lax version lets in values of the wrong type. The server cannot read some, and rules differ on others.
        if answer.status == 500 or (old and MISFIT.search(f"{answer.body} {review.denials}")):
            differs = False
        elif review.allowed != (answer.status < 300):
            differs = True
        elif review.allowed:
            differs = as_written(review.object.to_dict()) != as_written(answer.body)
            differs = differs or rule_warnings(answer.warnings) != len(review.warnings)
        else:
            causes = answer.body.get("details", {}).get("causes", ()) if answer.status == 422 else ()
            differs = not all(is_reported(cause.get("field"), review) for cause in causes)
        if differs:
            ours = [str(each) for each in (*review.denials, *review.warnings)] or review.object.to_dict()
            self.differences.append({"new": document, "old": old, "to": subresource, "ours": ours, "theirs": answer})


def as_written(document):
    return document | {"metadata": {key: each for key, each in document["metadata"].items() if key not in SERVER_SET}}


def rule_warnings(warnings):
    return sum("failed rule" in each for each in warnings)


def is_reported(field, review):
    """We report a list that should be none without going on to its items, and know the place of an owner."""

    def steps(path):
        return re.findall(r"[\w-]+", "" if path in (None, "<nil>") else path)

    wanted = steps(field)
    return not wanted or any(steps(each.field)[: len(wanted)] == wanted for each in review.denials)


def compare_objects(kube, definition, rng, rounds):
    comparison = Comparison(kube, definition)
    for index in range(rounds):
        name, in_version = f"w{index}", rng.choice(["v1"] * 5 + ["v2"])
        root = comparison.root(in_version)
        content = {key: random_crds.value(rng, each) for key, each in root["properties"].items() if rng.random() < 0.9}
        content = {key: thinned(rng, each) for key, each in content.items()}
        metadata = {"name": name} | random_crds.metadata(rng) if rng.random() < 0.1 else {"name": name}
        comparison.compare(comparison.document(in_version, content, **metadata | {"namespace": "default"}))

        lax = comparison.document("lax", content, name=name)
        if kube.request("POST", comparison.path(lax), lax).status != 201:
            continue
        stored = comparison.document(definition["spec"]["versions"][0]["name"], {})
        old = kube.request("GET", f"{comparison.path(stored)}/{name}").body
        read = kube.request("GET", f"{comparison.path(comparison.document(in_version, {}))}/{name}").body
        for _ in range(4):
            content = {key: each for key, each in read.items() if key in root["properties"]}
            content = random_crds.edited(rng, root, content) if rng.random() < 0.8 else content
            metadata = {"name": name, "namespace": "default", "resourceVersion": old["metadata"]["resourceVersion"]}
            new = comparison.document(in_version, content if isinstance(content, dict) else {}, **metadata)
            comparison.compare(new, old, "status" if rng.random() < 0.2 else None)
    return comparison


def thinned(rng, value):
    """With fewer fields, more objects are valid, and one error is less often hidden by another."""
    return {key: each for key, each in value.items() if rng.random() < 0.6} if isinstance(value, dict) else value


def compare_formats(kube, definition, rng, count):
    """The texts on which the two disagree."""
    comparison, differences = Comparison(kube, definition), []
    for name in random_crds.FORMATS:
        texts = [random_crds.text_like(rng, name, rng.randint(0, 2)) for _ in range(count)]
        document = comparison.document("v1", {"spec": {name: texts}}, name="a")
        answer = kube.request("POST", comparison.path(document) + CHECK_ONLY, document)
        theirs = {cause["field"] for cause in answer.body.get("details", {}).get("causes", ())}
        ours = {each.field for each in comparison.cluster.review(document).denials}
        differences += [(name, text) for index, text in enumerate(texts) if f"spec.{name}[{index}]" in ours ^ theirs]
    return differences


def compare_definitions(kube, rng, rounds):
    differences, verdicts = [], collections.Counter()
    for _ in range(rounds):
        sound = crd(record(a=sound_schema(rng, 1), b=sound_schema(rng, 0)), group="edits.example.com")
        definition = random_crds.edited_definition(rng, sound)
        ours, theirs = our_refusal(definition), their_refusal(kube, definition)
        verdicts[bool(theirs)] += 1
        # Cost is not estimated, and the default of an int-or-string that has a type too is checked otherwise.
        is_known = "cost exceeds budget" in (theirs or "") or "must be an integer or a string" in (ours or "")
        if bool(ours) != bool(theirs) and not is_known:
            differences.append({"definition": definition["spec"], "ours": ours, "theirs": theirs})
    return differences, verdicts


@pytest.fixture(scope="module")
def installed(kube):
    rng = random.Random(SEED)
    definitions = [random_definition(rng, f"Kind{index}", "random.example.com") for index in range(10 * SCALE)]
    kube.install(*definitions, formats := formats_definition("formats.example.com"))
    return definitions, formats


def test_creates_updates_and_writes_of_the_status_get_the_servers_answer(kube, installed):
    rng = random.Random(SEED)
    comparisons = [compare_objects(kube, definition, rng, 10) for definition in installed[0]]
    assert [difference for each in comparisons for difference in each.differences] == []
    verdicts = sum((each.verdicts for each in comparisons), collections.Counter())
    assert min(verdicts[is_update, allowed] for is_update in (False, True) for allowed in (False, True)) > 10


def test_formats_accept_the_texts_that_the_server_accepts(kube, installed):
    assert compare_formats(kube, installed[1], random.Random(SEED), 60 * SCALE) == []


def test_definitions_get_the_servers_verdict(kube):
    differences, verdicts = compare_definitions(kube, random.Random(SEED), 200 * SCALE)
    assert differences == []
    assert min(verdicts[True], verdicts[False]) > 30
