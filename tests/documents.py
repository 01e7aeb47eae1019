"""Seeded documents from a JSON Schema: ones that follow it closely, and the same with one thing changed."""

import copy
import json
import random
import re

TEXTS = [
    *("a", "b", "web-1", "a" * 62, "a" * 63, "a" * 64, "", " ", "a\n", "-a", "a-", "A_b", "a.b", "1a", "é", "true"),
    *("/", "/a", "/a/", "/b", "YQ==", "YQ=", "sha256:" + "0f" * 32, "2030-01-31T09:00:00Z"),
    *("2030-01-31t09:00:00.25+02:00", "2030-01-31T09:00:00", "2030-02-31T09:00:00Z"),
]
ODDITIES = [None, True, False, 0, 1, -1, 2.0, 0.5, 1 << 64, [], [None], ["a", "a"], {}, {"a": 1}, {"a": None}]


def documents(schema, count, seed=0):
    """`count` documents. About half follow the schema, as far as a local choice can; the others have one edit."""
    chance = random.Random(seed)
    for _ in range(count):
        document = _Writer(schema, chance).write(schema, 0)
        yield document if chance.random() < 0.5 else damage(document, chance)


def damage(document, chance):
    """A copy with one value replaced, removed, repeated, or moved just past what may be a bound."""
    document = json.loads(json.dumps(document))
    holder, key = chance.choice(list(_places(document)))
    value, edit = holder[key], chance.random()
    if edit < 0.15:
        del holder[key]
    elif edit < 0.3 and isinstance(holder, list):
        holder.append(copy.deepcopy(value))
    elif edit < 0.3:
        holder[chance.choice(TEXTS)] = copy.deepcopy(value)
    elif edit < 0.8 and type(value) is int:
        holder[key] += chance.choice([-1, 1])
    elif edit < 0.7 and isinstance(value, str):
        holder[key] = chance.choice(TEXTS)
    else:
        holder[key] = copy.deepcopy(chance.choice(ODDITIES + TEXTS[:3]))
    return document


def _places(value):
    for key, member in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(member, dict | list):
            yield from _places(member)


class _Writer:
    def __init__(self, root, chance):
        self.root, self.chance = root, chance

    def write(self, schema, depth):
        pick = self.chance.choice
        if "$ref" in schema:
            return self.write(self.root["$defs"][schema["$ref"].rpartition("/")[2]], depth)
        if "enum" in schema:
            return pick(schema["enum"])
        if "const" in schema:
            return schema["const"]
        if "type" not in schema:
            members = schema.get("anyOf") or schema.get("oneOf")
            return self.write(pick(members), depth) if members else copy.deepcopy(pick(ODDITIES))
        if cases := [each for each in schema.get("allOf", ()) if "then" in each]:
            case = pick(cases)
            tags = {key: tag["const"] for key, tag in case["if"]["properties"].items()}
            return self.write(case["then"], depth) | tags
        match schema["type"] if isinstance(schema["type"], str) else pick([schema["type"][0]] * 5 + ["null"]):
            case "string":
                return self._string(schema)
            case "integer" | "number":
                low, high = schema.get("minimum", 0), schema.get("maximum", 9)
                return pick([low, high, min(high, max(low, 1))])
            case "boolean":
                return pick([True, False])
            case "array" if "prefixItems" in schema:
                return [self.write(each, depth + 1) for each in schema["prefixItems"]]
            case "array":
                return [self.write(schema["items"], depth + 1) for _ in range(self._size(schema, "Items", depth))]
            case "object":
                return self._object(schema, depth)
        return None

    def _size(self, schema, noun, depth):
        return max(schema.get(f"min{noun}", 0), self.chance.randrange(3) if depth < 7 else 0)

    def _string(self, schema):
        sized = [text for text in TEXTS if schema.get("minLength", 0) <= len(text) <= schema.get("maxLength", 99)]
        return self.chance.choice([text for text in sized if re.search(schema.get("pattern", ""), text)] or TEXTS)

    def _object(self, schema, depth):
        if "properties" not in schema:
            names = {"type": "string"} | schema.get("propertyNames", {})
            values = next(iter(schema.get("patternProperties", {}).values()), schema.get("additionalProperties"))
            values = {} if values is True else values
            size = self._size(schema, "Properties", depth)
            return {self.write(names, depth): self.write(values, depth + 1) for _ in range(size)}
        branches = schema.get("oneOf") or schema.get("anyOf") or [{}]
        branch = self.chance.choice(branches)
        required = [*schema.get("required", ()), *branch.get("required", ())]
        rivals = [key for each in schema.get("oneOf", ()) for key in each["required"]]
        narrowed = {key: each for key, each in branch.get("properties", {}).items() if "not" not in each}
        document = {}
        for key, each in (schema["properties"] | narrowed).items():
            if key in required or (
                key not in rivals and self.chance.random() < (0.9, 0.4, 0)[(depth > 0) + (depth > 7)]
            ):
                document[key] = self.write(each, depth + 1)
                while key in rivals and document[key] is None:
                    document[key] = self.write(each, depth + 1)
        return document
