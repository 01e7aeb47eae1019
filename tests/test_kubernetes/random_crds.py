"""Seeded schemas, values that nearly fit them, and edits of both."""

import copy

from tests.test_kubernetes.crds import (
    ANYTHING,
    BOOLEAN,
    EMBEDDED,
    INT_OR_STRING,
    INTEGER,
    NUMBER,
    STRING,
    list_of,
    map_of,
    record,
    ruled,
)

FORMATS = {
    "bsonobjectid": ["507f1f77bcf86cd799439011"],
    "byte": ["YQ==", "YWI=", "YWJj"],
    "cidr": ["10.0.0.1/8", "::1/128", "010.0.0.0/032", "::ffff:1.2.3.4/100"],
    "creditcard": ["4111 1111 1111 1111", "378282246310005"],
    "date": ["2024-02-29", "1999-12-31"],
    "date-time": ["2024-02-29T23:59:59Z", "2024-01-02t03:04:05.678+01:00"],
    "duration": ["1h30m", "2 days", "1.5s", "P1D"],
    "email": ["a.b@example.com", "A B <a@example.com>", '"a b"@c', "a@b (c)"],
    "hexcolor": ["#fff", "A0b1C2"],
    "hostname": ["a-b", "ab-c.example.com", "é.example.org"],
    "ipv4": ["10.0.0.1", "010.0.0.255", "::ffff:1.2.3.4"],
    "ipv6": ["::1", "2001:db8::ff00:42:8329", "::ffff:1.2.3.4", "1:2:3:4:5:6:7:8"],
    "isbn": ["0-321-75104-3", "978-0321751041"],
    "isbn10": ["0321751043", "097522980X"],
    "isbn13": ["978 0321751041"],
    "mac": ["00:1a:2B:3c:4d:5e", "0000.5e00.5301", "02-00-5e-10-00-00-00-01"],
    "password": ["a"],
    "rgbcolor": ["rgb(0, 128,255)"],
    "ssn": ["123-45-6789", "123 45 6789"],
    "uri": ["https://example.com:80/a?b#c", "/path", "mailto:a@b"],
    "uuid": ["123e4567-e89b-12d3-a456-426614174000"],
    "uuid3": ["a3bb189e-8bf9-3888-9912-ace4e6543002"],
    "uuid4": ["9b1deb4d3b7d4bad9bdd2b0d7b3dcb6d"],
    "uuid5": ["886313e1-3b8a-5372-9b90-0c9aee199e5d"],
    "made-up": ["a"],
}
_WORDS = ["", "a", "b", "ab", "abc", "A1", "é", "a\n", "50%"]
_NUMBERS = [-3, -1, 0, 1, 2, 3, 4, 6, 10]
_STRAYS = [None, True, 1, 2.0, 1.5, "a", "", [], [1], {}, {"z": 1}, 1 << 40]
_METADATA = [
    *[{"name": "a"}] * 4,
    *({"name": "A b"}, {"name": "a/b"}, {"generateName": "a%"}, {"namespace": "A"}, {"nope": 1}, {"tags": {}}, None),
    *({"labels": {"a": "b", "c": None}}, {"labels": {"a b": "c"}}, {"labels": {"a": 1}}, {"labels": {}}),
    *({"annotations": {"A.io/b": "c d"}}, {"annotations": {"a/b/c": ""}}, {"finalizers": ["a.io/b", "c d"]}),
    {"creationTimestamp": None},
    {"ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "name": "a", "uid": "1"}]},
    {"ownerReferences": [{"apiVersion": "v1", "kind": "Event", "name": "a", "uid": "1"}]},
]


def schema(rng, depth=3, has_old=True):
    """It is structural, but its defaults may break it, so ask whether the definition is accepted."""
    make = rng.choice(
        [_number, _string, _other] if depth == 0 else [_number, _string, _other, _list, _map, *[_object] * 3]
    )
    node, rules, transitions = make(rng, depth - 1, has_old)
    if rules and rng.random() < 0.4:
        chosen = rng.choice(rules + (["self == oldSelf", *transitions] if has_old else []))
        node = ruled(node, {"rule": chosen} | ({"optionalOldSelf": True} if "hasValue" in chosen else {}))
    if rng.random() < 0.15:
        node = node | {"nullable": True}
    if rng.random() < 0.2 and (default := value(rng, node, 0)) is not None:
        node = node | {"default": default}
    return node


def _some(rng, **keywords):
    return {key: rng.choice(options) for key, options in keywords.items() if rng.random() < 0.2}


def _number(rng, depth, has_old):
    node = rng.choice([INTEGER, NUMBER]) | _some(
        rng,
        minimum=[-1, 0, 0.5],
        maximum=[4, 6, 3.5],
        exclusiveMinimum=[True],
        exclusiveMaximum=[True],
        multipleOf=[2, 0.5, 1.5],
        enum=[[1, 2, 3], [0, 4]],
        format=["int32", "double"],
    )
    node |= _some(rng, anyOf=[[{"maximum": 1}, {"minimum": 3}]]) if rng.random() < 0.5 else {}
    return node, ["self < 5", "self >= 0"], ["self >= oldSelf", "!oldSelf.hasValue() || oldSelf.value() <= self"]


def _string(rng, depth, has_old):
    if rng.random() < 0.3:
        return STRING | {"format": rng.choice([*FORMATS])}, [], []
    keywords = _some(rng, minLength=[1, 2], pattern=["^[a-z]*$", "b", r"^\w+$"], enum=[["a", "b", "ab"]])
    keywords |= _some(rng, **{"not": [{"enum": ["b"]}], "oneOf": [[{"pattern": "a"}, {"pattern": "b"}]]})
    return STRING | {"maxLength": rng.choice([2, 9])} | keywords, ["self != 'b'", "size(self) < 3"], []


def _other(rng, depth, has_old):
    typed = EMBEDDED | record(spec=record(a=INTEGER))
    closed = {key: each for key, each in typed.items() if key not in ANYTHING}
    return rng.choice(
        [
            (BOOLEAN, ["self"], []),
            (INT_OR_STRING | _some(rng, pattern=["%$"], minimum=[0]), ["type(self) == string || self < 5"], []),
            (ANYTHING, [], []),
            ({"type": "object"} | rng.choice([{}, ANYTHING, {"additionalProperties": True}]), [], []),
            (rng.choice([EMBEDDED, typed, closed]), ["self.kind == 'Pod'"], []),
        ]
    )


def _list(rng, depth, has_old):
    list_type = rng.choice([None, "atomic", "set", "map", "map"])
    if list_type == "map":
        keys = rng.choice([["name"], ["name", "port"]])
        items = record(
            "name", name=STRING | {"maxLength": 9}, port=INTEGER | {"default": 1}, a=schema(rng, depth, has_old)
        )
        node = list_of(items, "map", *keys)
    else:
        node = list_of(
            rng.choice([INTEGER | {"maximum": 4}, STRING]) if list_type == "set" else schema(rng, depth, False),
            list_type,
        )
    return node | _some(rng, minItems=[1], maxItems=[2]), ["size(self) != 2"], ["size(self) >= size(oldSelf)"]


def _map(rng, depth, has_old):
    values = schema(rng, depth, has_old)
    rules = ["!('b' in self)"] if "type" in values else []
    return map_of(values) | _some(rng, minProperties=[1], maxProperties=[2]), rules, ["oldSelf.all(k, k in self)"]


def _object(rng, depth, has_old):
    properties = {key: schema(rng, depth, has_old) for key in "abc"[: rng.randint(2, 3)]}
    branches = [{"required": ["a"]}, {"required": ["b"]}]
    keywords = _some(rng, required=[["a"], ["a", "b"]], **{rng.choice(["allOf", "anyOf", "oneOf"]): [branches]})
    node = record(**properties) | keywords | (ANYTHING if rng.random() < 0.1 else {})
    return node, ["has(self.a)", "has(self.a) == has(self.b)"], ["!has(oldSelf.a) || has(self.a)"]


def value(rng, node, slips=0.04):
    """`slips` is the chance, at each place, of something that has no business there."""
    if rng.random() < slips:
        return copy.deepcopy(rng.choice(_STRAYS))
    if "enum" in node and rng.random() < 0.8:
        return rng.choice(node["enum"])
    if "x-kubernetes-embedded-resource" in node:
        head = {"apiVersion": rng.choice(["v1"] * 9 + ["a/b/c", 1]), "kind": rng.choice(["Pod"] * 9 + ["", "a b"])}
        head |= {"metadata": copy.deepcopy(rng.choice(_METADATA)), "spec": {rng.choice("aaaz"): 1}}
        return {key: each for key, each in head.items() if rng.random() < 0.95}
    match node.get("type"):
        case "object":
            values = node.get("additionalProperties")
            members = dict.fromkeys("abc", {} if values is True else values) if values else node.get("properties", {})
            members = members | ({"z": {}} if rng.random() < (0.5 if ANYTHING.keys() & node.keys() else slips) else {})
            return {key: value(rng, each, slips) for key, each in members.items() if rng.random() < 0.75}
        case "array":
            return [value(rng, node["items"], slips) for _ in range(rng.randint(0, 3))]
        case "string" if "format" in node:
            return text_like(rng, node["format"], rng.randint(0, 1))
        case "string":
            return rng.choice(_WORDS)
        case "integer":
            return rng.choice(_NUMBERS)
        case "number":
            return rng.choice([*_NUMBERS, 0.5, 1.5, 3.0, 3.25])
        case "boolean":
            return rng.random() < 0.8
    return copy.deepcopy(rng.choice(_NUMBERS + _WORDS if INT_OR_STRING.keys() & node.keys() else _STRAYS))


def metadata(rng):
    return copy.deepcopy(rng.choice(_METADATA)) or {}


def text_like(rng, format_name, slips):
    text = rng.choice(FORMATS[format_name])
    for _ in range(slips):
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(["", "", *'0019aFgZ.:-/ ,@<>"(%+\n']) + text[at + rng.randint(0, 1) :]
    return text


def edited(rng, node, old):
    """A copy in which little has changed, so that ratchets and transition rules have something to decide."""
    if isinstance(old, dict) and old and rng.random() < 0.85:
        key = rng.choice([*old])
        member = node.get("properties", {}).get(key) or node.get("additionalProperties")
        if not isinstance(member, dict) or rng.random() < 0.15:
            return {each: old[each] for each in old if each != key}
        return old | {key: edited(rng, member, old[key])}
    if isinstance(old, list) and old and "items" in node and rng.random() < 0.85:
        at = rng.randrange(len(old))
        changed = [*old[:at], edited(rng, node["items"], old[at]), *old[at + 1 :]]
        return rng.choice([old[::-1], old[:at], [*old, old[at]], changed, changed])
    return value(rng, node)


_SCHEMA_SLIPS = {
    "type": ["object", "array", "string", "integer", "null", ""],
    "nullable": [True, False],
    "default": [1, "a", {}, [], None, {"z": 1}],
    "description": ["a", 1],
    "example": [1],
    "title": ["a"],
    "format": ["date", "nope"],
    "pattern": ["(", "(?=a)", "a{1001}", r"\C", r"\pL", "(?P<a>b)", r"\1"],
    "enum": [[], [1], ["a", None]],
    "required": [["z"], "a"],
    "minLength": [-1, 1.5, 0],
    "uniqueItems": [True, False],
    "items": [STRING, {}, [STRING]],
    "properties": [{}, {"z": STRING}, {"z": {}}, {"z": None}, {"kind": INTEGER}, {"metadata": record(name=STRING)}],
    "additionalProperties": [True, False, STRING, {}, 1],
    "allOf": [[{}], [{"anyOf": [INTEGER, STRING]}], [STRING], [{"properties": {"z": {}}}], [{"default": 1}]],
    "anyOf": [[INTEGER, STRING], [STRING, INTEGER], [{"items": {"minimum": 1}}], [{"properties": {"metadata": {}}}]],
    "oneOf": [
        [{"nullable": True}],
        [ruled({}, "true")],
        [{"pattern": "("}],
        *([{"additionalProperties": each}] for each in (True, False, {})),
    ],
    "not": [{}, {"description": "a"}, {"properties": {"a": {"enum": [1]}}}, {"x-kubernetes-list-type": "atomic"}],
    "$ref": ["#/a"],
    "$schema": ["a"],
    "const": [1],
    "patternProperties": [{"a": STRING}],
    "x-kubernetes-preserve-unknown-fields": [True, False],
    "x-kubernetes-embedded-resource": [True, False],
    "x-kubernetes-int-or-string": [True, False],
    "x-kubernetes-list-type": ["atomic", "set", "map", "bag"],
    "x-kubernetes-list-map-keys": [[], ["a"], ["name"], ["name", "name"]],
    "x-kubernetes-map-type": ["atomic", "granular", "bag"],
    "x-kubernetes-validations": [
        [{"rule": "true"} | more]
        for more in (
            *({}, {"rule": " "}, {"rule": "self == oldSelf"}, {"rule": "true &&\ntrue"}, {"rule": "true\n"}),
            *(
                {"message": " "},
                {"message": "a\nb"},
                {"message": "a\n"},
                {"reason": ""},
                {"reason": "FieldValueRequired"},
            ),
            *({"messageExpression": " "}, {"messageExpression": "1"}, {"messageExpression": "'a'"}),
            *(
                {"optionalOldSelf": True},
                {"optionalOldSelf": False},
                {"rule": "true ||\ntrue", "messageExpression": "'a'"},
            ),
            *({"fieldPath": path} for path in (".a", ".a.b", "['a']", "a", ".", ".a[0]", ".z", " ", ".metadata.name")),
        )
    ],
}
_COLUMN = {"name": "A", "type": "string", "jsonPath": ".spec.a"}
_SCALE = {"specReplicasPath": ".spec.a", "statusReplicasPath": ".status.a"}
_WEBHOOK = {"clientConfig": {"service": {"namespace": "a", "name": "a"}}, "conversionReviewVersions": ["v1"]}
_SPEC_SLIPS = {
    "scope": ["Cluster", "cluster", None],
    "preserveUnknownFields": [True, False],
    "conversion": [
        *({}, {"strategy": "None"}, {"strategy": "Webhook"}, {"strategy": "None", "webhook": _WEBHOOK}),
        *(
            {"strategy": "Webhook", "webhook": _WEBHOOK | more}
            for more in ({}, {"conversionReviewVersions": ["v2"]}, {"clientConfig": {}})
        ),
    ],
    "versions": [[], None],
}
_NAME_SLIPS = {
    "kind": ["a b", "widget", "", "A-1"],
    "singular": ["A", "a", ""],
    "listKind": ["Widget", "Widgets", "1"],
    "shortNames": [["w"], ["W"], [""], []],
    "categories": [["all"], ["a.b"]],
    "plural": ["others", ""],
}
_VERSION_SLIPS = {
    "name": ["v1", "V1", "one", "1", ""],
    "served": [False, None],
    "storage": [False, True],
    "deprecated": [True],
    "deprecationWarning": ["a", "", "a\n"],
    "schema": [None, {}],
    "subresources": [
        *({}, {"status": {}}, {"status": {}}, {"status": None}, {"status": {"a": 1}}, {"scale": _SCALE}, {"scale": {}}),
        *({"scale": _SCALE | more} for more in ({"specReplicasPath": ".status.a"}, {"labelSelectorPath": ".a"})),
    ],
    "additionalPrinterColumns": [
        [_COLUMN | more] for more in ({}, {"name": ""}, {"type": "list"}, {"format": "a"}, {"jsonPath": "spec"})
    ],
    "selectableFields": [
        [{"jsonPath": path}] for path in (".spec.a", ".spec.a.b", ".spec", ".metadata.name", "spec.a")
    ],
}


def edited_definition(rng, definition):
    """A copy with a few settings changed, many of them for the worse."""
    definition = copy.deepcopy(definition)
    spec = definition["spec"]
    version = rng.choice(spec["versions"])
    root = version["schema"]["openAPIV3Schema"] = _unshared(version["schema"]["openAPIV3Schema"])
    nodes = [*_nodes(root)]
    places = [
        (spec, _SPEC_SLIPS),
        (spec["names"], _NAME_SLIPS),
        *[(version, _VERSION_SLIPS), (root, _SCHEMA_SLIPS)] * 2,
    ]
    for _ in range(rng.randint(1, 2)):
        holder, slips = rng.choice(places) if rng.random() < 0.4 else (rng.choice(nodes), _SCHEMA_SLIPS)
        if holder and rng.random() < 0.1:
            del holder[rng.choice([*holder])]
        else:
            holder[key] = copy.deepcopy(rng.choice(slips[key := rng.choice([*slips])]))
    return definition


def _unshared(value):
    return {key: _unshared(each) for key, each in value.items()} if isinstance(value, dict) else copy.deepcopy(value)


def _nodes(node):
    yield node
    for each in (*node.get("properties", {}).values(), node.get("items"), node.get("additionalProperties")):
        yield from _nodes(each) if isinstance(each, dict) else ()
