import os

import pytest

from admission._yaml import _builder
from admission._yaml._chunks import Chunk
from tests.test_files.manifests import check, judge, manifest, names, only, save, stream


def bomb(indent, first="[x]", each="[{}]"):
    levels = [f"a{n}: &a{n} " + each.format(", ".join([f"*a{n - 1}"] * 9)) for n in range(1, 30)]
    return "".join(f"\n{indent}{line}" for line in (f"a0: &a0 {first}", *levels))


def nested(depth, inside=""):
    return "[" * depth + inside + "]" * depth


def nested_by_aliases(name):
    anchors = "".join(f"a{n + 1}: &a{n + 1} {nested(90, f'*a{n}')}\n" for n in range(200))
    return "a0: &a0 x\n" + anchors + manifest(name=name)


PAST_A_LIMIT = {
    "alias bomb": (manifest("Note", spec=bomb("  ")), "payload-too-large"),
    "top-level alias bomb": (manifest() + bomb(""), "payload-too-large"),
    "bomb of empty lists": (manifest("Note", spec=bomb("  ", "[]")), "payload-too-large"),
    "merge bomb": (manifest("Note", spec=bomb("  ", "{k: v}", "{{<<: [{}]}}")), "payload-too-large"),
    "long text": (manifest(spec=f"{{image: {'x' * (3 << 20)}}}"), "payload-too-large"),
    "brackets": ("[" * 100_000, "too-deep"),
    "closed brackets": (nested(100_000), "too-deep"),
    "braces": ("{a: " * 100_000, "too-deep"),
    "dashes": ("- " * 100_000, "too-deep"),
    "one level too many": (manifest("Note", spec=nested(100)), "too-deep"),
    "depth by aliases": (nested_by_aliases("*a200"), "too-deep"),
    "depth by aliases in the namespace": (nested_by_aliases("a, namespace: *a200"), "too-deep"),
}


@pytest.mark.parametrize(("text", "code"), PAST_A_LIMIT.values(), ids=PAST_A_LIMIT)
def test_input_past_a_limit_is_refused(text, code):
    assert only(check(text)).code == code


@pytest.mark.parametrize("text", ["[" * 100_000, '{"a":' * 100_000, nested(200)], ids=["lists", "maps", "closed"])
def test_deep_json_is_refused(text):
    assert only(check(text, "a.json")).code == "too-deep"


def test_nesting_up_to_the_limit_is_accepted_in_a_list_too():
    item = manifest("Note", "b", nested(99)).replace("\n", "\n  ")
    assert names(check(stream(manifest("Note", spec=nested(99)), f"kind: List\nitems:\n- {item}"))) == ["a", "b"]


def test_the_size_limit_is_for_each_item_of_a_list():
    items = [manifest("Note", name, "x" * (2 << 20)).replace("\n", "\n  ") for name in "ab"]
    assert names(check("kind: List\nitems:" + "".join(f"\n- {item}" for item in items))) == ["a", "b"]


def test_a_file_over_256_mib_is_refused():
    os.truncate(save("a.yaml", manifest()), (256 << 20) + 1)
    assert "256 MiB" in only(judge("a.yaml")).message


def test_aliases_count_against_the_limit_of_a_file(monkeypatch):
    monkeypatch.setattr(_builder, "MAX_FILE_BYTES", 5000)
    spec = f"[&x {'x' * 100}{', *x' * 30}]"
    assert only(check(stream(*(manifest("Note", name, spec) for name in "abcd")))).code == "payload-too-large"


@pytest.mark.parametrize("digits", [30, 400, 100_000])
@pytest.mark.parametrize("prefix", ["", "-", "0x", "0o", "1e"])
@pytest.mark.parametrize(("kind", "field"), [("Function", "replicas"), ("Function", "image"), ("Secret", "type")])
def test_a_huge_number_is_one_short_finding(kind, field, prefix, digits):
    finding = only(check(manifest(kind, spec=f"{{{field}: {prefix}{'7' * digits}}}")))
    assert finding.field == f"spec.{field}"
    assert len(finding.message) < 100


def test_a_document_is_parsed_once_more_however_many_findings_it_has(monkeypatch):
    parsed, events = [], Chunk.events
    monkeypatch.setattr(Chunk, "events", lambda chunk: parsed.append(chunk.first_line) or events(chunk))
    report = check(stream(manifest(name="b"), manifest(spec=f"{{config: [{'1, ' * 200}]}}")))
    assert (len(report.findings), parsed) == (200, [0, 4, 4])


def tower(levels, leaf="[]"):
    rows = (f"a{n}: &a{n} [{', '.join([f'*a{n - 1}' if n else leaf] * 10)}]" for n in range(levels))
    return "{" + ", ".join(rows) + "}"


@pytest.mark.parametrize(
    "text",
    [
        manifest("Note", spec=tower(4)),
        manifest("Note", spec=tower(5, "'${UNSET}'")),
        f"kind: List\nitems: [&a {{spec: {tower(3)}}}{', *a' * 50}]",
        stream("#" * 100_000 + "\n", manifest("Note", spec=tower(5))),
    ],
    ids=["values", "errors", "across items", "padding in another document"],
)
def test_aliases_may_not_expand_a_small_text_to_a_large_one(text):
    assert "100 times its text" in only(check(text)).message


def test_a_spec_shared_by_many_items_is_within_the_ratio():
    spec = "&s {" + ", ".join(f"setting{n}: value{n}" for n in range(200)) + "}"
    items = (manifest("Note", f"n{n}", "*s" if n else spec).replace("\n", "\n  ") for n in range(300))
    assert len(names(check("kind: List\nitems:" + "".join(f"\n- {item}" for item in items)))) == 300
