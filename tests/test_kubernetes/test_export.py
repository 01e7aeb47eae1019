"""Exported CRDs, in a real kube-apiserver. Set EXPORT_TEST_SIZE to try more than 60 documents of each kind."""

import dataclasses
import functools
import json
import os
import re
import subprocess
from collections import Counter
from collections.abc import Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Annotated, Any, Literal

import attrs
import pydantic
import pytest
import yaml
from annotated_types import Gt, Lt, MultipleOf
from pydantic import AfterValidator, AliasChoices, AliasPath, BeforeValidator, Field, StringConstraints

from admission.kubernetes import crd_for
from api_types import Constraint, Distinct, DnsLabel, Length, Pattern, Range, gateway, json_schema, v1alpha1
from api_types._internal import kind_info
from tests.documents import documents
from tests.examples import EXAMPLES
from tests.kube import program
from tests.objects import document, kind
from tests.test_api_types.kinds import WidgetSpec, faults
from tests.test_cli.commands import run
from tests.test_kubernetes.exported_kinds import VERSION, Bill, Port, Service, Shelter, random_kind

PLUGIN = "from tests.test_kubernetes.exported_kinds import Service\nkinds = [Service]\n"
BUNDLED = [*v1alpha1.KINDS, *gateway.KINDS]
KINDS = [*BUNDLED, kind("Widget", WidgetSpec, VERSION), Service, Shelter, Bill]
DOCUMENTS = int(os.environ.get("EXPORT_TEST_SIZE", 60))
RANDOM_KINDS = [random_kind(seed) for seed in range(DOCUMENTS // 5)]

# For each kind, the faults that its CRD cannot find, as a pattern of "field code".
BEYOND_A_CRD = {
    "Function": r"spec.scaling out-of-range",
    "Secret": r".* invalid-key",
    "Site": r".*(name|path) duplicate|spec.ingress at-most-one",
    "Workflow": r".* (step-not-found|step-cycle|invalid)|.*\.contract\..*",
    "Widget": r".* invalid-key|spec\.(size|pair|tree\.children|filter\.operand).*",
    "Service": r"spec\.(token|day) wrong-type",  # the server lets a list stand for a string that has a format
    "Shelter": r"spec\.root\.folders.*",
    "Bill": r"spec\.(memory|price|many).*|spec.wait (wrong-format)",
}


def model(config=None, **fields):
    return pydantic.create_model("Spec", __config__=config, **fields)


def field(annotation, default=attrs.NOTHING, **options):
    return attrs.make_class("Spec", {"v": attrs.field(type=annotation, default=default, **options)}, frozen=True)


class Conditional(Constraint):
    def check(self, value):
        return Length(max=1).check(value.name) if value.number == 4 else ()

    def schema(self, json_type):
        four = {"properties": {"number": {"const": 4}}, "required": ["number"]}
        return {"if": four, "then": {"properties": {"name": {"maxLength": 1}}}}


@dataclasses.dataclass(frozen=True)
class Trimmed:
    v: Annotated[str, Length(max=1)]

    def __post_init__(self):
        object.__setattr__(self, "v", self.v.strip())


class Legacy(pydantic.BaseModel):
    v: int

    @pydantic.model_validator(mode="before")
    @classmethod
    def rename(cls, given):
        return {"v": given["old"]} if "old" in given else given


def not_blank(text):
    assert text
    return text


def values(spec, accepted, refused=()):
    return spec, [{"v": each} for each in accepted], [{"v": each} for each in refused]


# A spec, what both the kind and its CRD accept, and what both refuse.
CORNERS = {
    "NullEnum": values(field(Literal["a"] | None, "a"), ["a", None], ["b"]),
    "NullItem": values(field(Annotated[list[int | None], Distinct()]), [[1, None]], [["a"]]),
    "BelowFraction": values(field(Annotated[float, Gt(-0.5), Lt(0.5)]), [0, 0.25], [1, 0.75, -1]),
    "AboveFraction": values(field(Annotated[int, Range(0.5, 2.5)]), [1, 2, 2.0], [0, 3]),
    "HugeBound": values(field(Annotated[float, Range(-1e30, 1e30)]), [1, -1, 1e20], ["1"]),
    "Tenths": values(field(Annotated[float, MultipleOf(0.1)]), [3, 0.3]),
    "Script": values(field(Annotated[str, Pattern(r"\d\s\w")]), ["٣\u2003é", "1 a"], ["1 -", "1 a\n"]),
    "Lookahead": values(field(Annotated[str, Pattern(r"(?!x)[a-z]{2,2000}")]), ["ab"], ["A"]),
    "GlobalFlag": values(field(Annotated[str, Pattern("(?i)a")]), ["A"], ["b"]),
    "Category": values(model(v=Annotated[str, Field(pattern=r"^\p{Ll}$")]), ["é"], ["É"]),
    "Backreference": values(field(Annotated[str, Pattern(r"(.)\1")]), ["aa"]),
    "Flagged": values(field(Annotated[str, Field(pattern=re.compile("^a$", re.I))]), ["A"]),
    "Converter": values(field(DnsLabel, converter=str.lower), ["AB"], [1]),
    "PostInit": values(Trimmed, [" a "], [1]),
    "WrongDefault": (field(Mapping[str, str], ()), [{}], []),
    "RefusedDefault": (field(Annotated[str, Length(min=1)], ""), [{"v": "a"}], [{}]),
    "Conditional": values(field(Annotated[Port, Conditional()]), [{"name": "ab"}], [{"name": "ab", "number": 4}]),
    "LongKeys": values(field(Mapping[Annotated[str, Pattern("a|" * 200 + "b")], int]), [{"b": 1}]),
    "NestedKeys": values(field(list[Mapping[DnsLabel, int]]), [[{"b": 1}]]),
    "FreeValues": values(field(Mapping[DnsLabel, Any]), [{"b": None, "c": {"d": None}}]),
    "SizedKeys": values(field(Mapping[Annotated[str, Length(2, 3)], int]), [{"éé": 1}], [{"a": 1}, {"aaaa": 1}]),
    "OddName": (field(Mapping[DnsLabel, int], metadata={"key": "a b"}), [{"a b": {"a": 1}}], [{"a b": {"a": "b"}}]),
    "ManyMaps": (
        attrs.make_class(
            "Spec",
            {f"m{n}": attrs.field(type=Mapping[DnsLabel, int] | None, default=None) for n in range(40)},
            frozen=True,
        ),
        [{"m39": {"a": 1}}],
        [{"m0": {"A": 1}}],
    ),
    "AnySpec": (model({"extra": "allow"}, v=(int, 1)), [{"w": {"x": None}}], [{"v": "a"}]),
    "NaiveTime": values(model(v=datetime), ["2030-01-31T09:00:00"]),
    "Seconds": values(model(v=timedelta), [30, "PT30S"]),
    "Exponent": values(model(v=Annotated[Decimal, Field(ge=0)]), ["1E+5", 0.5], [-1]),
    "Bytes": values(model(v=Annotated[bytes, Field(min_length=2)]), ["é"]),
    "Repeats": values(model(v=set[int]), [[1, 1]], [["a"]]),
    "Marks": values(model(v=Annotated[str, Field(pattern=r"^\w+$")]), ["हिन्दी"], ["a\n", "-"]),
    "Posix": values(model(v=Annotated[str, Field(pattern="^[^[:alpha:]]$")]), ["é"], ["a"]),
    "Compiled": values(model(v=Annotated[str, Field(pattern=re.compile("^a$", re.I))]), ["A", "a\n"], ["b"]),
    "Engine": values(model({"regex_engine": "python-re"}, v=Annotated[str, Field(pattern="^a$")]), ["a\n"], ["b"]),
    "Stripped": values(model(v=Annotated[str, StringConstraints(strip_whitespace=True, max_length=1)]), [" a "]),
    "Before": values(
        model(v=Annotated[list[str], BeforeValidator(lambda v: v.split() if isinstance(v, str) else v)]), ["a b"]
    ),
    "After": values(model(v=Annotated[str, AfterValidator(lambda v: v.lower()), Pattern("[a-z]")]), ["A"], [1]),
    "Legacy": (Legacy, [{"old": 1}], []),
    "ByName": (model({"validate_by_name": True}, v=(int, Field(7, alias="w"))), [{"v": 1}, {"w": 1}], [{"x": 1}]),
    "Aliases": (
        model(v=(int, Field(validation_alias=AliasChoices("v", AliasPath("w", 0))))),
        [{"v": 1}, {"w": [1]}],
        [],
    ),
    "Unvalidated": (model(v=(Annotated[str, AfterValidator(not_blank)], ""), w=(int, Field(0, ge=1))), [{}], []),
    "Untagged": values(
        model(v=model(a=int) | model(a=list[int], b=(int, 1)) | dict[str, bool]), [{"a": 1}, {"a": [1]}, {"c": True}]
    ),
    "Literals": values(model(v=Literal[1, "a", None]), [1, "a", None], ["b"]),
    "Pair": values(model(v=tuple[int, str]), [[1, "a"]], [[1], [1, []]]),
}
CORNER_KINDS = {name: kind(name, spec, VERSION) for name, (spec, _, _) in CORNERS.items()}


@pytest.fixture(scope="module")
def server(kube, tmp_path_factory):
    """The bundled kinds, and one with YAML's traps in it, are installed as a user would."""
    plugin = tmp_path_factory.mktemp("export") / "exported.py"
    plugin.write_text(PLUGIN)
    access = [f"--server=https://127.0.0.1:{kube.port}", f"--certificate-authority={kube.certificate}"]
    command = [program("kubectl"), *access, f"--token={kube.token}", f"--cache-dir={plugin.parent}", "apply", "-f", "-"]
    printed = run("schema", "--crd", "--builtin", "--plugin", str(plugin)).stdout
    applied = subprocess.run(command, input=printed, text=True, capture_output=True, env={"KUBECONFIG": os.devnull})
    assert (applied.returncode, applied.stderr) == (0, "")
    others = [each for each in KINDS if each not in (*BUNDLED, Service)]
    kube.install(*map(crd_for, (*others, *CORNER_KINDS.values(), *RANDOM_KINDS)))
    return kube


@functools.cache
def collection(kind):
    plural = crd_for(kind)["spec"]["names"]["plural"]
    return f"/apis/{kind.api_version}/{'namespaces/default/' * kind.namespaced}{plural}"


def create(server, kind, source):
    return server.request("POST", f"{collection(kind)}?dryRun=All&fieldValidation=Strict", source)


def problems(kind, source):
    return [f"{field} {code}" for field, code in faults(lambda: kind.from_dict(source).validate())]


def named(kind, **parts):
    return {"apiVersion": kind.api_version, "kind": kind.kind, "metadata": {"name": "a"}} | parts


def generated(kind, part, count):
    """Kubernetes has no integers beyond a signed 64 bits, and stores 2.0 as 2."""
    whole = json_schema(kind)
    if kind.versions:  # the current one comes first
        whole = whole["allOf"][0]["then"]
    schema = whole | {"properties": {part: whole["properties"][part]}, "required": [part]}
    for each in documents(schema, count):
        within = json.loads(
            json.dumps(each),
            parse_int=lambda text: max(min(int(text), 2**63 - 1), 1 - 2**63),
            parse_float=lambda text: int(text[:-2]) if text.endswith(".0") else float(text),
        )
        yield {part: within[part]} if part in within else {}


def compare(kind, source, answer, part, beyond="$^"):
    """What the server stores must mean the same, and have no fault but those that are `beyond` a CRD."""
    found = problems(kind, source)
    if answer.status >= 300:
        assert found, (answer.body["message"], source)
        assert answer.status in (400, 422), answer.body
        return "refused"
    stored = source | {part: answer.body.get(part)}
    if not found:
        assert kind.from_dict(stored).to_dict() == kind.from_dict(source).to_dict()
        return "accepted"
    assert [each for each in problems(kind, stored) if not re.fullmatch(beyond, each)] == [], source
    return "let through"


@pytest.mark.parametrize("kind", KINDS)
def test_the_server_agrees_with_the_kind(server, kind):
    verdicts, valid, beyond = Counter(), None, BEYOND_A_CRD.get(kind.kind, "$^")
    for source in (named(kind, **each) for each in generated(kind, "spec", DOCUMENTS)):
        verdicts[verdict := compare(kind, source, create(server, kind, source), "spec", beyond)] += 1
        valid = source if verdict == "accepted" else valid
    if kind_info(kind).has_status:
        valid["metadata"] = server.request("POST", collection(kind), valid).body["metadata"]
        for source in (valid | each for each in generated(kind, "status", DOCUMENTS // 4)):
            answer = server.request("PUT", f"{collection(kind)}/a/status?dryRun=All&fieldValidation=Strict", source)
            verdicts[compare(kind, source, answer, "status", beyond)] += 1
    assert min(verdicts["accepted"], verdicts["refused"]) >= 5


@pytest.mark.parametrize("kind", RANDOM_KINDS)
def test_the_server_keeps_whatever_a_random_kind_accepts(server, kind):
    sources = [named(kind, **each) for each in generated(kind, "spec", 30)]
    assert "accepted" in {compare(kind, each, create(server, kind, each), "spec", ".*") for each in sources}


@pytest.mark.parametrize("name", CORNERS)
def test_a_crd_is_never_stricter_than_its_kind(server, name):
    kind, (_, accepted, refused) = CORNER_KINDS[name], CORNERS[name]
    for verdict, specs in (("accepted", accepted), ("refused", refused)):
        for source in (named(kind, spec=spec) for spec in specs):
            assert compare(kind, source, create(server, kind, source), "spec") == verdict, source


def test_the_server_shows_the_columns_and_serves_a_version_that_needs_no_conversion(server):
    source = document(
        Service, "shown", "default", metadata={"labels": {"example.com/tier": "gold"}}, ports=[{"name": "a"}]
    )
    assert server.request("POST", collection(Service), source).status == 201
    path = f"{collection(Service)}/shown"
    table = server.request("GET", path, headers={"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"}).body
    assert [each["name"] for each in table["columnDefinitions"]] == ["Name", "Mode", "Port", "Tier", "Age"]
    assert table["rows"][0]["cells"][:4] == ["shown", "n", 2, "gold"]
    assert Service.from_dict(server.request("GET", path.replace("/v1/", "/v1beta1/")).body).spec.ports == (Port("a"),)
    assert server.request("GET", path.replace("/v1/", "/v1alpha1/")).status == 404


def test_an_object_of_a_kind_called_namespace_can_be_read_and_deleted(server):
    path = collection(v1alpha1.Namespace)
    assert server.request("POST", path, named(v1alpha1.Namespace, metadata={"name": "read"}, spec={})).status == 201
    assert [server.request(method, f"{path}/read").status for method in ("GET", "DELETE")] == [200, 200]


def test_the_server_holds_a_name_to_the_name_rule(server):
    answer = create(server, Service, named(Service, metadata={"name": "a.b"}))
    assert [cause["field"] for cause in answer.body["details"]["causes"]] == ["metadata.name"]


def test_the_server_reports_the_errors_of_the_member_that_the_tag_names(server):
    answer = create(server, gateway.Guardrail, named(gateway.Guardrail, spec={"kind": "lakera"}))
    assert {cause["field"] for cause in answer.body["details"]["causes"]} - {"<nil>"} == {"spec.api_key"}


def test_a_version_that_is_left_out_gets_a_warning(tmp_path):
    (plugin := tmp_path / "warned.py").write_text(PLUGIN)
    result = run("schema", "--crd", "--plugin", str(plugin), "Service.export.example.com")
    assert yaml.safe_load(result.stdout) == crd_for(Service)
    assert result.stderr == (
        "warning: the CRD of Service leaves out export.example.com/v1alpha1, which would need a conversion webhook\n"
    )


def test_no_secret_default_is_exported():
    secret = dataclasses.field(default="swordfish", repr=False, metadata={"secret": True})
    plain = dataclasses.make_dataclass("Spec", [("v", str, secret)], frozen=True)
    hidden = model(v=(str, Field("swordfish", exclude=True)))
    printed = json.dumps([crd_for(each) for each in (Shelter, kind("A", plain), kind("B", hidden))])
    assert "swordfish" not in printed
    assert "***" not in printed


@pytest.mark.parametrize(
    ("name", "version", "complaint"),
    [
        ("A", "example/v1", 'its group "example" must be a domain'),
        ("A", "v1", 'its group "" must be a domain'),
        ("A", "example.com/1.0", 'its version "1.0" must start with a letter'),
        ("A_B", "example.com/v1", 'its name "a_b" must start with a letter'),
    ],
)
def test_a_name_that_kubernetes_refuses_is_an_error(name, version, complaint):
    with pytest.raises(ValueError, match=f"^{name} cannot be a CRD: {complaint}"):
        crd_for(kind(name, version=version))


def test_an_exported_crd_loads_as_a_kind_which_is_not_exported_again(tmp_path):
    (file := tmp_path / "crds.yaml").write_text(run("schema", "--crd").stdout)
    sources = "--no-builtin", "--crds", str(file)
    assert run("validate", *sources, str(EXAMPLES / "app/storage.yaml")).stdout.startswith("ok: ")
    assert run("schema", "--crd", *sources).output == ""
    assert "is defined by Kubernetes or by a CRD already" in run("schema", "--crd", *sources, "Site").stderr
