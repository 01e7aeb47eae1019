import functools
import hashlib
import json

import pytest

from admission import Pipeline, rules
from admission.files import load
from api_types.gateway import ApiKey
from fault import Invalid
from tests.test_files.manifests import (
    KINDS,
    accepted,
    api_key,
    check as check_by_default,
    collections,
    judge,
    linking,
    manifest,
    model,
    only,
    save,
    stream,
)

check = functools.partial(check_by_default, interpolate=True)


def note(text, **variables):
    return check(manifest("Note", spec=f"{{v: {json.dumps(text)}}}"), variables=variables)


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("https://${A}/v1", "https://x/v1"),
        ("$$", "$"),
        ("$${A}", "${A}"),
        ("$$${A}", "$x"),
        ("$A", "$A"),
        ("5$", "5$"),
        ("${{ input.file }}", "${{ input.file }}"),
        ("${A}${A}", "xx"),
        ("${AGAIN}", "${A} $$"),
        ("${YAML}", "1\nb: [2]"),
        ("${NUMBER}", "5"),
    ],
)
def test_a_string_is_interpolated_once_and_stays_a_string(text, result):
    assert accepted(note(text, A="x", AGAIN="${A} $$", YAML="1\nb: [2]", NUMBER="5"))[0].spec == {"v": result}


def test_keys_and_comments_are_left_alone():
    assert accepted(check(manifest("Note", spec="{'${A}': 1} # ${B}"), variables={}))[0].spec == {"${A}": 1}


def test_interpolation_can_be_turned_off():
    assert accepted(check(manifest("Note", spec="['${A} $$']"), interpolate=False))[0].spec == ["${A} $$"]


@pytest.mark.parametrize("variables", [{}, {"TOKEN": ""}])
def test_an_unset_or_empty_variable_is_named_with_its_place(variables):
    found = only(note("${TOKEN}", **variables))
    assert str(found) == "a.yaml:4:11: Note a: spec.v: the variable TOKEN is unset or empty"


@pytest.mark.parametrize("text", ["hunter2${}", "${hunter2", "${A:-hunter2}", "${hunter2 }"])
def test_a_malformed_variable_is_refused_without_its_text(text):
    found = only(note(text, A="x"))
    assert found.code == "invalid-variable"
    assert "hunter2" not in repr(found)


def policy(cedar):
    return manifest("Policy", spec=f"{{cedar: {json.dumps(cedar)}}}")


CONTRACT = "status: {contract: {input: {properties: {a: {enum: ['${V}']}}}}}\n"
QUOTING = {
    "link": linking("${V}"),
    "part of a link": linking("a-${V}"),
    "kind": manifest("'${V}'"),
    "version": manifest().replace("funcd.io/v1alpha1", "${V}"),
    "namespace": linking("gone", "a, namespace: '${V}'"),
    "name": linking("gone", "'${V}'"),
    "name defined twice": stream(*[manifest(name="'${V}'")] * 2),
    "name in a collection": collections(models=[model("'${V}'", "gone")]),
    "defined twice": stream(*[manifest(name="a, namespace: '${V}'")] * 2),
    "cedar syntax": policy("permit(principal, action, resource) ${V};"),
    "cedar action": policy('permit(principal, action == Action::"a ${V}", resource);'),
    "cedar attribute": policy("permit(principal, action, resource) when { principal.${V} };"),
    "contract": stream(
        manifest("Workflow", "w", "{steps: [{name: s, function: {image: i}}]}") + CONTRACT,
        manifest("WorkflowRun", "r", "{workflow: w, input: {a: 1}}"),
    ),
    "sugar": collections(models=[model(key="${V}")]),
    "key as a name": collections(api_keys=[api_key(key="key_env: '${V}'")]),
    "allowed model": collections(api_keys=[api_key(key="key_env: V", models="'${V}'")]),
}


@pytest.mark.parametrize("value", ["zq", "ZQ", "zqx", "zq-long-enough", 'zq "é"\n\\ zq', "it's `zq` zq"])
@pytest.mark.parametrize("case", QUOTING)
def test_no_finding_shows_what_a_variable_held(case, value):
    report = check(QUOTING[case], variables={"V": value})
    assert not report.ok
    assert "zq" not in repr(report).lower()


def test_a_finding_shows_the_text_as_it_was_written():
    assert '"${A}-${B}"' in only(check(linking("${A}-${B}"), variables={"A": "a", "B": "b"})).message


def test_a_short_value_does_not_garble_other_text():
    text = manifest(spec="{replicas: 99, image: '${A}', handler: '${B}'}")
    found = only(check(text, variables={"A": "1", "B": "default"}))
    assert (found.message, found.namespace) == ("must be from 0 to 15", "default")


def test_an_objects_own_name_is_shown_as_it_was_written():
    assert only(check(linking("gone", "'${N}'"), variables={"N": "cart"})).name == "${N}"


def test_a_manifest_is_literal_by_default_and_a_collection_is_not():
    files = save("a.yaml", manifest("Note", spec="['pa$$word', '${A}']")), save("b.yaml", key_file("pa$$${A}"))
    literal, key = accepted(judge(*files, variables={"A": "x"}))
    assert (literal.spec, key.spec.api_key) == (["pa$$word", "${A}"], "pa$x")
    assert accepted(judge(files[1], interpolate=False))[0].spec.api_key == "pa$$${A}"


def key_file(value):
    return collections(provider_keys=[f"display_name: pk, api_key: '{value}'"])


def test_a_secret_that_only_names_a_variable_needs_a_choice():
    document = accepted(check(key_file("k")))[0].to_dict()
    text = json.dumps(document).replace('"k"', '"${A}"')
    found = only(check_by_default(text, variables={"A": "x"}))
    assert (found.code, found.field) == ("secret-variable", "spec.api_key")
    assert "--interpolate" in found.message and "--no-interpolate" in found.message
    for choice, value in ((True, "x"), (False, "${A}")):
        assert accepted(check(text, variables={"A": "x"}, interpolate=choice))[0].spec.api_key == value
    assert accepted(check_by_default(text.replace("${A}", "a${A}")))[0].spec.api_key == "a${A}"
    assert only(check_by_default(manifest("Secret", spec="{data: {K: '${A}'}}"))).code == "secret-variable"


def test_a_rule_that_quotes_a_hash_made_from_a_variable_does_not_show_it():
    @rules.validator(ApiKey)
    def careless(request):
        yield Invalid(f"revoked:{request.object.spec.key_hash}")

    file = save("a.yaml", collections(api_keys=[api_key()]))
    assert accepted(judge(file, variables={"KEY": "k"}))[0].spec.key_hash == hashlib.sha256(b"k").hexdigest()
    found = only(load(file, KINDS, Pipeline([careless]), variables={"KEY": "k"}))
    assert found.message == "revoked:${KEY} (in api_keys[0])"


@pytest.mark.parametrize("broken", ['"hunter2', "hunter2: x: y", "*hunter2", "!hunter2 x", "[hunter2", '"\\qhunter2"'])
def test_an_error_in_syntax_does_not_show_the_text(broken):
    report = check(f'_format_version: "1"\nprovider_keys:\n  - display_name: a\n    api_key: {broken}\n')
    assert not report.ok
    assert "hunter2" not in repr(report)


@pytest.mark.parametrize(
    "text", [manifest(spec="{replicas: '${N}'}"), collections(cache_policies=["name: c, enabled: '${N}'"])]
)
def test_a_variable_where_no_string_belongs_is_named_as_the_cause(text):
    assert "a variable always gives a string" in only(check(text, variables={"N": "3"})).message
    assert "variable" not in only(check(text.replace("${N}", "3"), variables={"N": "3"})).message
