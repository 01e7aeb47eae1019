import json
import subprocess
import sys

import cedarpy
import pytest

from admission import Pipeline, Request, builtin
from api_types.v1alpha1 import Policy
from tests.objects import make
from tests.test_core.kinds import codes

ALL = "permit(principal, action, resource);"
GOOD, BAD = "principal.namespace", "principal.namespce"
DEEP = "(" * 60 + "true" + ")" * 60


def when(condition):
    return f"permit(principal, action, resource) when {{ {condition} }};"


def nest(template, times, core):
    before, after = template.split("_")
    return before * times + core + after * times


def denials(text, *schema):
    return Pipeline([builtin.PolicyValidity(*schema)]).review(Request.create(make(Policy, "p", cedar=text))).denials


@pytest.mark.parametrize(
    "text",
    [
        ALL,
        'forbid(principal is Function, action == Action::"kv::write", resource is KVTable in KVStore::"team/cache");',
        when("resource has owner && resource.owner == principal || principal.kvBindings.contains(resource)"),
        when(" && ".join(['resource has owner.namespace && resource is KVTable in KVStore::"a/b"'] * 250)),
        when('if resource is KVTable in KVStore::"a/b" then true else ' * 50 + "false"),
        when(nest("(_)", 49, "true")),
        when(nest("if true then true else _", 50, "true")) * 2,
        when("true" + " && true" * 1993),
        ALL.ljust(64 << 10),
    ],
    ids=range(9),
)
def test_a_valid_policy_passes_up_to_each_limit(text):
    assert not denials(text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("permit(", "not valid Cedar"),
        ("// nothing", "at least one"),
        ("permit(principal == ?principal, action, resource);", "template"),
        (ALL + "permit(principal == ?principal, action, resource);", "template"),
        ('permit(principal, action == Action::"kv::drop", resource);', "kv::drop"),
        (when(f'{BAD} == "a"'), "namespce"),
        (when("resource.owner == principal"), "owner"),
        (when(nest("(_)", 50, "true")), "brackets"),
        (when(nest("if true then true else _", 51, "true")), "ifs"),
        (when("true" + " && true" * 1994), "tokens"),
        (ALL.ljust((64 << 10) + 1), "64 KiB"),
        (ALL + "//" + "é" * (32 << 10), "64 KiB"),
    ],
    ids=range(12),
)
def test_a_bad_policy_is_invalid_and_says_why(text, words):
    found = denials(text)
    assert {(fault.status, fault.field) for fault in found} == {(422, "spec.cedar")}
    assert any(words in fault.message for fault in found)


def test_a_user_may_supply_the_schema_and_a_broken_one_fails_at_construction():
    schema = "entity User { age: Long }; action view appliesTo { principal: User, resource: User };"
    assert not denials(when("principal.age > 1"), schema)
    assert denials(when(f'{GOOD} == "a"'), schema)
    for broken in ("entity {", {"": {"entityTypes": 1}}, "entity A { b: Missing };"):
        with pytest.raises(ValueError, match="schema"):
            builtin.PolicyValidity(broken)


@pytest.mark.parametrize(
    "lead",
    [
        *(f"// {end}" for end in ("\n", "\r", "\r\n", "\v", "\f", "\x85", "\u2028", "\u2029", "\0", "\\\n", '"\n')),
        *(f'{GOOD} != "{inside}' for inside in ('" && ', '\\" && ', '\\\\" && ', '//" && ', '\n" && ', "' && ")),
    ],
)
def test_strings_and_comments_end_where_cedar_ends_them(lead):
    def is_code(tail):
        text = when(lead + "false" + tail)
        try:
            return '{"Value":false}' in cedarpy.policies_to_json_str(text).replace(" ", "")
        except ValueError:
            return None

    readings = {tail: found for tail in ("", "\ntrue", '"') if (found := is_code(tail)) is not None}
    [(tail, code)] = readings.items()
    assert codes(denials(when(lead + DEEP + tail))) == (["policy-too-complex"] if code else [])


def number(attribute):
    return f'(if {attribute} == "a" then 1 else 2)'


def truth(attribute):
    return f'{attribute} == "a"'


def entity(attribute):
    return f"(if {truth(attribute)} then principal else principal)"


def span(attribute):
    return f'if {truth(attribute)} then duration("1h") else duration("2h")'


def long_sum(attribute):
    return f"{number(attribute)}{' + 1' * 1500} > 0"


DAY = '"2020-01-01"'
WORST = {
    "+": lambda a, z: f"{number(a)}{' + 1' * 1979} + {number(z)} > 0",
    "-": lambda a, z: f"{number(a)}{' - ----1' * 659} - {number(z)} > 0",
    "*": lambda a, z: f"{number(a)}{' * 1' * 1979} * {number(z)} > 0",
    "&&": lambda a, z: f"{truth(a)}{' && true' * 1987} && {truth(z)}",
    "||": lambda a, z: f"{truth(a)}{' || false' * 1987} || {truth(z)}",
    "!": lambda a, z: f"{truth(a)}{' && !!!!true' * 662} && {truth(z)}",
    "unless": lambda a, z: f"{truth(a)}{' } unless { false' * 990} }} when {{ {truth(z)}",
    "attributes": lambda a, z: f"{entity(a)}{'.next' * 1982}{z.removeprefix('principal')} == {GOOD}",
    "methods": lambda a, z: f"datetime({DAY}).offset({span(a)}){'.toDate()' * 980}.offset({span(z)}) < datetime({DAY})",
    "brackets": lambda a, z: nest(f"!!!!(if {truth(GOOD)} then _ else {truth(z)})", 48, long_sum(a)),
    "records": lambda a, z: nest(f"{{a: if {truth(GOOD)} then _ else {truth(z)}}}.a", 48, long_sum(a)),
    "is": lambda a, z: (
        nest("(if _ is Function in principal then principal else principal)", 12, entity(a)) + f" == {entity(z)}"
    ),
}
SCHEMA = """
entity Function in [Function] { namespace: String, next: Function };
action call appliesTo { principal: Function, resource: Function };
"""
JUDGE = """
import json, sys
from concurrent.futures import ThreadPoolExecutor
from admission import Pipeline, Request, builtin
from api_types.v1alpha1 import Policy

schema, texts = json.load(sys.stdin)
def judge(text):
    document = dict(apiVersion=Policy.api_version, kind="Policy", metadata={"name": "p"}, spec={"cedar": text})
    review = Pipeline([builtin.PolicyValidity(schema)]).review(Request.create(Policy.from_dict(document)))
    return [(fault.code, fault.message) for fault in review.denials]
with ThreadPoolExecutor(1) as pool:
    json.dump(list((pool.map if sys.argv[1] == "worker" else map)(judge, texts)), sys.stdout)
"""


def judged_apart(thread, conditions):
    """In another process, which cedarpy may kill or hang."""
    given = json.dumps([SCHEMA, [when(condition) for condition in conditions]])
    command = [sys.executable, "-c", JUDGE, thread]
    return json.loads(
        subprocess.run(command, input=given, capture_output=True, text=True, check=True, timeout=120).stdout
    )


@pytest.mark.parametrize("thread", ["main", "worker"])
def test_the_worst_texts_that_pass_the_guard_are_checked_from_end_to_end(thread):
    ends = [(GOOD, GOOD), (BAD, GOOD), (GOOD, BAD)]
    verdicts = iter(judged_apart(thread, [build(*pair) for build in WORST.values() for pair in ends]))
    for name in WORST:
        assert next(verdicts) == [], name
        for _ in ("first", "last"):
            assert any("namespce" in message for _, message in next(verdicts)), name


@pytest.mark.parametrize("thread", ["main", "worker"])
def test_what_would_kill_hang_or_fool_cedar_is_refused(thread):
    guarded = [
        nest("(_)", 700, "true"),
        nest("[_]", 700, "true"),
        nest("if true then _ else 1", 2500, "true"),
        BAD + " + 1" * 5000 + " > 0",
        nest("(_ is Function in principal)", 40, "principal"),
        nest("(if _ is Function in principal then principal else principal)", 25, "principal"),
        nest("(_ has next.next)", 40, "principal"),
        nest("{a: _ has next // .\n .next}.a", 40, "principal"),
        "principal has next" + ".next" * 1900,
    ]
    unparsable = [
        "!" * 3900 + "true",
        "-" * 3900 + "1",
        "(]" * 1900,
        '"\\\n' + "(" * 5000,
        nest("(_.then is Function in principal)", 40, "principal"),
        nest("(_ has else.next.next)", 40, "principal"),
    ]
    found = [{code for code, _ in verdict} for verdict in judged_apart(thread, guarded + unparsable)]
    assert found == [{"policy-too-complex"}] * len(guarded) + [{"invalid-policy"}] * len(unparsable)


@pytest.mark.parametrize("wrong", [when("true").replace("}", ""), ALL[:-1], when("nope"), when(f'{BAD} == "a"')])
@pytest.mark.parametrize("rest", ["", ALL])
def test_an_error_names_its_statement_and_line(wrong, rest):
    text = "\n".join(["// one; two", when(f'{GOOD} == ";"') + ALL, "", "// three", wrong, rest])
    [fault] = denials(text)
    assert fault.message.startswith("statement 3 (line 5 of the policy)")


SHELVES = """
entity User { age: Long }; entity Page; entity Shelf;
action open appliesTo { principal: User, resource: Page };
action tidy appliesTo { principal: User, resource: Shelf };
"""
BOTH = 'action in [Action::"open", // ]\n Action::"tidy"]'


@pytest.mark.parametrize(
    ("text", "never"),
    [
        (f"permit(principal, {BOTH}, resource is Page);", ['to Action::"tidy"']),
        (f'@id("[")forbid(principal, {BOTH}, resource == Shelf::"a");', ['to Action::"open"']),
        (f"permit(principal, {BOTH}, resource) unless {{ resource is Shelf }};", ['to Action::"tidy"']),
        ('permit(principal, action == Action::"open", resource) when { resource is Shelf };', ["apply:"]),
        (when("principal has height"), ["apply:"]),
        (f"permit(principal, {BOTH}, resource) when {{ [1].contains(principal.age) }};", []),
        ("permit(principal, action, resource is Page);", []),
    ],
)
def test_what_can_never_apply_gets_a_warning(text, never):
    review = Pipeline([builtin.PolicyValidity(SHELVES)]).review(Request.create(make(Policy, "p", cedar=ALL + text)))
    assert review.allowed
    for fault, words in zip(review.warnings, never, strict=True):
        assert fault.message.startswith("statement 2 ")
        assert words in fault.message
