"""Random expressions over `object.spec`, most of them well typed."""

import re

from tests.test_cel.expressions import SPEC

_FIELD = "|".join([*(key for key in SPEC if "-" not in key), "missing", "name", "ports", "tier"])
# Each kind of expression has its leaves and its larger forms. `<x>` is a loop's variable, or else the spec.
_FORMS = {
    "bool": (
        "true ¦ false ¦ has(<path>.<field>) ¦ has(<x>.<field>) ¦ <x> == <int> ¦ variables.flag ¦ request.name != ''",
        """(<bool> && <bool>) ¦ (<bool> || <bool>) ¦ (<bool> || <bool>) ¦ !(<bool>) ¦ (<bool> ? <bool> : <bool>)
        ¦ (<any> == <any>) ¦ (<any> != null) ¦ (<int> < <int>) ¦ (<int> in <list>) ¦ (<text> in <any>)
        ¦ <list>.all(@, <bool>) ¦ <list>.exists(@, <bool>) ¦ <list>.exists_one(@, <bool>) ¦ <list>.all(i, @, <bool>)
        ¦ <optional>.hasValue() ¦ has(<optional>.<field>) ¦ <text>.startsWith(<text>) ¦ (<list> == <list>)
        ¦ (<optional> == <optional>) ¦ (<optional>.orValue(<any>) == <any>) ¦ sets.contains(<list>, <list>)""",
    ),
    "int": (
        "0 ¦ 1 ¦ 2 ¦ 3 ¦ object.spec.n ¦ <x> ¦ variables.count",
        """(<int> + <int>) ¦ (<int> / <int>) ¦ size(<list>) ¦ size(<any>) ¦ (<bool> ? <int> : <int>)
        ¦ dyn(<list>)[<int>]""",
    ),
    "text": (
        "'a' ¦ 'tier' ¦ object.spec.text ¦ request.operation ¦ object.spec.items[0].name",
        "(<text> + <text>) ¦ string(<any>) ¦ <text>.lowerAscii() ¦ request.?namespace.orValue(<text>)",
    ),
    "list": (
        "[1, 2] ¦ [] ¦ object.spec.numbers ¦ object.spec.items ¦ object.spec.empty ¦ variables.things",
        """<list>.map(@, <any>) ¦ <list>.filter(@, <bool>) ¦ <list>.map(@, <bool>, <int>) ¦ (<list> + <list>) ¦ [<any>]
        ¦ [<int>, <int>] ¦ [?<x>.?<field>] ¦ <optional>.orValue(<list>) ¦ <list>.transformList(i, @, <any>)""",
    ),
    "optional": (
        "<path>.?<field> ¦ <x>.?<field> ¦ variables.maybe",
        """<optional>.?<field> ¦ <list>[?<int>] ¦ optional.of(<any>) ¦ <optional>.or(<optional>) ¦ <list>.first()
        ¦ <optional>.optMap(@, <any>) ¦ <optional>.optFlatMap(@, <optional>) ¦ optional.ofNonZeroValue(<any>)""",
    ),
    "any": (
        "<path> ¦ <path>.<field> ¦ <x> ¦ <x>.<field>",
        "<int> ¦ <text> ¦ <list> ¦ dyn(<bool>) ¦ <optional>.value() ¦ {'name': <any>} ¦ (<bool> ? <any> : <path>)",
    ),
    "path": ("object.spec ¦ object.spec ¦ object.spec.labels ¦ object.spec.items[1] ¦ oldObject",) * 2,
}
VARIABLES = {
    "things": "object.spec.items.filter(each, has(each.ports) || [1, 2].all(n, n == 2))",
    "count": "variables.things.map(each, each.ports.filter(port, port > 0).size()).sum()",
    "flag": "object.spec.numbers.exists(n, n == variables.count)",
    "maybe": "object.spec.?labels",
}


def expression(rng, kind="bool", depth=4, names=()):
    if kind in ("field", "x"):
        return rng.choice(_FIELD.split("|") if kind == "field" else names or ["object.spec"])
    form = " ".join(rng.choice(_FORMS[kind][depth > 0 and rng.random() < 0.85].split("¦")).split())
    name, (before, at, inside) = rng.choice("uvw"), form.partition("@")

    def fill(text, known):
        return re.sub(r"<(\w+)>", lambda hole: expression(rng, hole[1], depth - 1, known), text)

    return fill(before, names) + (name if at else "") + fill(inside, (*names, name))
