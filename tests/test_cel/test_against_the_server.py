"""The same expressions, put to a real kube-apiserver as a policy and to us. SEED and SCALE give more inputs."""

import os
import random

import pytest

from admission._cel import CannotEvaluate, CompileError, EvaluationError, Scope
from admission.kubernetes._policies._context import SCHEMAS
from tests.live_policies import binding, in_force, open_crd, policy, rule, would_install
from tests.test_cel import grammar
from tests.test_cel.expressions import ERRORS, REFUSED, SPEC, TRUE

pytestmark = pytest.mark.slow

SEED, SCALE = os.environ.get("SEED", "0"), int(os.environ.get("SCALE", "1"))
GROUP = "cel.example.com"
RULES = [rule(GROUP, "probes")]
FORMATS = (
    *("dns1123Label", "dns1123Subdomain", "dns1035Label", "dns1123LabelPrefix", "dns1123SubdomainPrefix"),
    *("dns1035LabelPrefix", "qualifiedName", "labelValue", "uuid", "byte", "date", "datetime"),
)


def made_of(*choices):
    """Texts with one piece from each set of choices, which `|` separates. Now and then a character is dropped."""

    def make(rng):
        text = "".join(rng.choice(each.split("|")) for each in choices)
        at = rng.randrange(len(text) + 1)
        return text[:at] + text[at + 1 :] if rng.random() < 0.15 else text

    return make


def one_of(*makers):
    return lambda rng: rng.choice(makers)(rng)


def small(rng):
    return rng.randint(-2, 5)


def number(rng):
    return rng.choice(
        [rng.randint(-9, 9), rng.randint(-(10**7), 10**7), rng.random() * 10 ** rng.randint(-7, 14) + 1e-9]
    )


def json_value(rng):
    inner = [lambda rng: [json_value(rng) for _ in range(2)], lambda rng: {text(rng): json_value(rng), "k": 1}]
    return one_of(text, number, number, lambda rng: rng.choice([None, True]), *inner)(rng)


def lists(item):
    return lambda rng: [item(rng) for _ in range(rng.randrange(4))]


text = made_of(*['|a|a|b|ab|é|,| |A|\t|"|\u00a0|\x1f'] * 4)
part = made_of("|a|a|b|,|é|ab")
pattern = made_of(r"|^|(?i)|\b", r"a|a*|.|[ab]+|\w|\s*|(a)(b)?|\pL|[[:alpha:]]|(", r"||$|?|\z")
v4 = made_of("10|127|0|224|169|255|010|256", ".0|.254|.255", ".0|.255", ".0|.1|.255")
v6 = made_of(
    "::|fe80::|ff02::|ff12::|2001:DB8::|2001:db8:0:0:1:0:0:|::ffff:|1:0:0:2:0:0:0:|1:2:3:4:5:6:7::",
    "|1|0001|1.2.3.4|1%eth0|a:b",
)
address = one_of(v4, v6)
prefix = made_of("/0|/8|/8|/16|/32|/33|/64|/128|/08|")
url = made_of(
    "https://|https://|HTTP://|/|//|///|a:|a:/|:||*",
    "|||u@|u:p%40@|a b@|a@b@",
    "a.b|A.b|[::1]|[fe80::1%25e]|[a]|[1.2.3.4]|é|a b|%41|%C3%A9||a[b",
    "||:80|:|:x",
    "|/|/a b|/a%2Fb|/%zz|/é|/[a]!|/a%20b c",
    "||?|?a=1&a=2&b|?a+b=%20;c&d=%z&=e",
    "|||#f|#%z",
)
quantity = made_of(
    "|||-|+",
    "|0|1|12|007|1500|9223372036854775807|99999999999999999999",
    "|||.|.0|.5|.0000000001",
    "|||m|k|K|Ki|Mi|Ei|E|n|e3|e-2|E+30",
)
version = made_of(
    "|||v", "0|1|1|01|10", "|.0|.2|.2|.02", "|.0|.3|.3|.3|.00", "|||-a|-1|-01|-rc.2|-rc.10|-a.|-0a", "||||+b|+01.x|+"
)
name = one_of(
    made_of("|a|a|0|-|A|a.b/|/", f"|b|.|_|{'b' * 62}", "|c|-|.|/"),
    made_of("0123abcd-|0123ABCD", "0000-0000-0000-", "0123456789ab"),
)
time = made_of(
    "2030-|2024-|0001-",
    "01-31|02-29|13-01",
    "T09:00:00|T09:00:00|t23:59:59|T24:00:00|T09:00:60|",
    "||.5|,5|a5|.1234567891",
    "Z|Z|z|+02:00|-00:30|+24:00|+25:00|Zt|",
)
duration = made_of("||-|+", "1|0|1.5|.5|90|1.", "h|m|s|ms|us|ns|d|", "||30m|1s| ")
numeral = made_of("|||-|+| ", "1|007|1.5|.5|1e3|1e999|inf|NaN|9223372036854775808|", "||||| |f")

CALLS = {
    "a.charAt(b)": (text, small),
    "[a.indexOf(b), a.lastIndexOf(b)]": (text, part),
    "a.indexOf(b, c)": (text, part, small),
    "a.lastIndexOf(b, c)": (text, part, small),
    "a.substring(b)": (text, small),
    "a.substring(b, c)": (text, small, small),
    "[a.replace(b, 'xy'), a.replace(b, '', c)]": (text, part, small),
    "[a.split(b), a.split(b, c)]": (text, part, small),
    "[a.trim(), a.lowerAscii(), a.upperAscii(), strings.quote(a)]": (text,),
    "a.join(b)": (lists(text), part),
    "[a.matches(b), a.find(b), a.findAll(b), a.findAll(b, c)]": (text, pattern, small),
    "b.format([a])": (json_value, made_of("%s|%s|%s|%d|%f|%.0f|%.2f|%e|%.2e|%x|%X|%o|%b")),
    "string(a)": (json_value,),
    "[a == b, a in [b], sets.intersects([a], [b])]": (one_of(small, json_value), one_of(small, json_value)),
    "[has(a.k), a.?k.hasValue(), a.?k.?k.hasValue()]": (json_value,),
    "[a.min(), a.max(), a.isSorted()]": (one_of(lists(number), lists(text)),),
    "a.sum()": (one_of(lists(small), lists(number)),),
    "[a.indexOf(b), a.lastIndexOf(b)] ": (lists(small), small),
    "[sets.contains(a, b), sets.equivalent(a, b), sets.intersects(a, b)]": (lists(small), lists(small)),
    "int(a)": (numeral,),
    "uint(a)": (numeral,),
    "double(a)": (numeral,),
    "[string(duration(a)), duration(a).getMinutes(), duration(a).getMilliseconds()]": (duration,),
    "[int(timestamp(a)), timestamp(a).getMilliseconds(), timestamp(a).getDayOfYear()]": (time,),
    "isURL(a)": (url,),
    "[url(a)].map(u, [u.getScheme(), u.getHost(), u.getHostname(), u.getPort(), u.getEscapedPath(), u.getQuery()])": (
        url,
    ),
    "isIP(a)": (address,),
    "[string(ip(a)), ip.isCanonical(a), ip(a).family(), ip(a).isUnspecified(), ip(a).isLoopback()]": (address,),
    "[ip(a).isGlobalUnicast(), ip(a).isLinkLocalUnicast(), ip(a).isLinkLocalMulticast()]": (address,),
    "isCIDR(a + b)": (address, prefix),
    "[cidr(a + b)].map(n, [string(n), string(n.masked()), string(n.ip()), n.prefixLength()])": (address, prefix),
    "[cidr(a + b).containsIP(c), cidr(a + b).containsCIDR(c + '/16')]": (address, prefix, address),
    "isQuantity(a)": (quantity,),
    "[quantity(a).isInteger(), sign(quantity(a)), '%e'.format([quantity(a).asApproximateFloat()])]": (quantity,),
    "quantity(a).asInteger()": (quantity,),
    "[quantity(a).compareTo(quantity(b)), quantity(a) == quantity(b)]": (quantity, quantity),
    "[quantity(a), quantity(b)].exists(q, sign(q) == 0) || quantity(a).add(quantity(b)).isInteger()": (quantity,) * 2,
    "quantity(a).sub(c).isGreaterThan(quantity(b))": (quantity, quantity, small),
    "[isSemver(a), isSemver(a, true)]": (version,),
    "[semver(a, true).compareTo(semver(b, true)), semver(a, true).minor(), semver(a, true).patch()]": (
        version,
        version,
    ),
    "format.named(a).value().validate(b).orValue([])": (lambda rng: rng.choice(FORMATS), name),
    "[format.date().validate(a).hasValue(), format.datetime().validate(a).hasValue()]": (time,),
    "format.uri().validate(a).hasValue()": (url,),
    "format.byte().validate(a).hasValue()": (made_of("|YWJj|a+/b|a-_b", "|YQ==|YWI=|YQ|\n"),),
}


@pytest.fixture(scope="module")
def probe(kube):
    """The server's message for a Probe that the policies refuse, or None."""
    kube.install(open_crd(GROUP, "Probe"))

    def send(number, spec):
        body = {"apiVersion": f"{GROUP}/v1", "kind": "Probe", "metadata": {"name": f"p{number}"}, "spec": spec}
        answer = kube.request("POST", f"/apis/{GROUP}/v1/namespaces/default/probes?dryRun=All", body)
        return None if answer.status == 201 else answer.body["message"].partition("denied request: ")[2]

    return send


def only_for(number, expression):
    return f"object.metadata.name != 'p{number}' || ({expression}\n)"


def test_the_server_gives_the_outcomes_in_the_tables(kube, probe):
    expressions = [*TRUE, *ERRORS]
    validations = [only_for(*each) for each in enumerate(expressions)]
    with in_force(kube, [policy("tables", *validations, rules=RULES), binding("tables")]):
        messages = {expression: probe(number, SPEC) for number, expression in enumerate(expressions)}
    assert {each: messages[each] for each in TRUE if messages[each]} == {}
    assert {
        each: messages[each] for each, words in ERRORS.items() if f"error: {words}" not in str(messages[each])
    } == {}
    assert [each for each in REFUSED if would_install(kube, policy("refused", each, rules=RULES)).status != 422] == []


def test_the_libraries_give_the_servers_results_for_random_arguments(kube, probe):
    rng, scope, differences = random.Random(SEED), Scope({"object": None}), []
    template = "[object.spec.a].map(a, [object.spec.b].map(b, [object.spec.c].map(c, {})))[0][0][0]"
    shown = [template.format(f"strings.quote('%s'.format([{call}]))") for call in CALLS]
    validations = [
        {"expression": only_for(at, f"{each} == ''"), "messageExpression": each} for at, each in enumerate(shown)
    ]
    with in_force(kube, [policy("calls", *validations, rules=RULES), binding("calls")]):
        for at, (call, makers) in enumerate(CALLS.items()):
            expression = scope.compile(shown[at], str)
            for _ in range(15 * SCALE):
                spec = dict.fromkeys("abc") | {key: make(rng) for key, make in zip("abc", makers, strict=False)}
                theirs = probe(at, spec)
                try:
                    ours = expression.evaluate({"object": {"spec": spec}})
                except EvaluationError:
                    ours = "an error"
                if ours != ("an error" if theirs.startswith("expression ") else theirs):
                    differences.append(f"{call} of {spec}: {ours!r}, not {theirs.rpartition(' resulted in ')[2]!r}")
    assert not differences, "\n".join(differences)


def test_random_expressions_get_the_servers_outcome(kube, probe):
    rng, scope, ours = random.Random(SEED), Scope(SCHEMAS, strict=True), {}
    for variable in grammar.VARIABLES.items():
        scope.define(*variable)
    variables = [{"name": name, "expression": text} for name, text in grammar.VARIABLES.items()]
    values = {"object": {"spec": SPEC}, "request": {"name": "p", "namespace": "default", "operation": "CREATE"}}
    for text in (grammar.expression(rng) for _ in range(150 * SCALE)):
        try:
            ours[text] = scope.compile(text).evaluate(values)
        except (CompileError, EvaluationError, CannotEvaluate) as error:
            ours[text] = type(error)

    def as_policy(number, text):
        rules = [rule(GROUP, "probes", resourceNames=[f"p{number}"])]
        return policy(f"p{number}", text, rules=rules, variables=variables if "variables." in text else [])

    theirs = {text: CompileError for text in ours if would_install(kube, as_policy(0, text)).status != 201}
    accepted = [text for text in ours if text not in theirs]
    documents = [each for at, text in enumerate(accepted) for each in (as_policy(at, text), binding(f"p{at}"))]
    with in_force(kube, documents):
        for number, text in enumerate(accepted):
            message = probe(number, SPEC)
            theirs[text] = not message or (not message.startswith("failed expression") and EvaluationError)
    assert {*theirs.values()} == {True, False, CompileError, EvaluationError}
    differences = [f"{text}: {ours[text]}, not {theirs[text]}" for text in ours if ours[text] != theirs[text]]
    assert not differences, "\n".join(sorted(differences, key=len))
