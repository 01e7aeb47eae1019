"""Entries that walk a draft-07 schema: every variant, every field, and for each its bounds, null and other types."""

import re

TEXTS = [
    *("a", "", "A", "a b", "-a", "a.b_c-d", "2030-01-31T09:00:00Z", "2030-01-31T09:00:00", "2030-02-31T09:00:00Z"),
    *(
        "https://a",
        "https://",
        "http://example.com",
        "http://localhost.example.com",
        "http://localhost:",
        "x.aliyuncs.com",
    ),
    *(
        "X.aliyuncs.com",
        "aliyuncs.com",
        "datadoghq.com",
        "datadoghq.eu",
        "ddog-gov.com",
        "us3.datadoghq.eu",
        "datadoghqXcom",
    ),
    *(f"{site}.datadoghq.com" for site in ("us1", "us3", "us5", "ap1", "ap2")),
    *(
        form.format(host)
        for form in ("{}", "{}:80", "http://{}", "http://{}:80", "http://{}:80/v1")
        for host in (
            *("localhost", "127.0.0.1", "mock-otlp", "otel-collector", "mock-sls", "mock-datadog"),
            *("minio", "azurite", "fake-gcs", "fake-gcs-server"),
        )
    ),
]
_ONE_FOR_EACH_PATTERN = ("a", "https://a", "x.aliyuncs.com", "datadoghq.com")
_EACH_TYPE = [None, True, 1, 0.5, "a", [], {}]


class Walk:
    def __init__(self, root):
        self.root = root

    def variants(self, schema):
        """The alternatives that a schema allows, each with no $ref, allOf, anyOf or oneOf left at its top."""
        if schema is True:
            return [{}]
        if "$ref" in schema:
            return self.variants(self.root["definitions"][schema["$ref"].rpartition("/")[2]])
        for keyword in ("allOf", "anyOf", "oneOf"):
            if keyword in schema:
                rest = {key: each for key, each in schema.items() if key != keyword}
                return [_merged(rest, each) for branch in schema[keyword] for each in self.variants(branch)]
        return [schema]

    def least(self, schema):
        """A small valid value."""
        schema = self.variants(schema)[0]
        if "enum" in schema:
            return schema["enum"][0]
        match _type(schema):
            case "object":
                required = [*schema.get("required", ()), *schema.get("else", {}).get("required", ())]
                return {key: self.least(schema["properties"][key]) for key in required}
            case "array":
                return [self.least(schema["items"])] * schema.get("minItems", 0)
            case "string":
                return next(text for text in _ONE_FOR_EACH_PATTERN if re.search(schema.get("pattern", ""), text))
            case "integer" | "number":
                return int(schema.get("minimum", 0))
        return True

    def values(self, schema):
        yield from _EACH_TYPE
        for variant in self.variants(schema):
            yield from variant.get("enum", ())
            match _type(variant):
                case "object":
                    yield from self._objects(variant)
                case "array":
                    yield from ([each] for each in self.values(variant["items"]))
                    yield [self.least(variant["items"])] * 2
                case "string":
                    yield from TEXTS if variant.keys() & {"pattern", "format"} else ["", "A b"]
                    yield from ("a" * (variant.get("maxLength", 300) + step) for step in (0, 1))
                case "integer" | "number":
                    step = 1 if _type(variant) == "integer" else 0.001
                    low, high = int(variant.get("minimum", -9)), int(variant.get("maximum", 1 << 40))
                    yield from (low - step, low, float(low), high, high + step)
                    yield from [(1 << 64) - 1] * (variant.get("format") == "uint64")

    def _objects(self, schema):
        least = self.least(schema)
        yield least
        yield least | {"surplus": "a"}
        yield from ({key: each for key, each in least.items() if key != gone} for gone in least)
        excluded = {key for each in schema.get("not", {}).get("anyOf", ()) for key in each["required"]}
        for key, field in schema.get("properties", {}).items():
            yield from (
                least | {key: each} for each in ([self.least(field)] if key in excluded else self.values(field))
            )
        if schema.get("additionalProperties"):
            yield from ({"a": each} for each in self.values(schema["additionalProperties"]))
        if "if" in schema:
            case = least | {key: each["const"] for key, each in schema["if"]["properties"].items()}
            yield from self._objects_in_case(schema, case)

    def _objects_in_case(self, schema, case):
        yield {key: each for key, each in case.items() if key not in schema["else"]["required"]}
        for key in schema["then"]["properties"]:
            yield from (case | {key: each} for each in self.values(schema["properties"][key]))

    def defaults(self, schema, wrap=lambda value: value, path=()):
        """Each default as (an entry that leaves the field out, the field's path, the default)."""
        for variant in self.variants(schema):
            if _type(variant) == "array":
                yield from self.defaults(variant["items"], lambda value: wrap([value]), (*path, 0))
            for key, field in variant.get("properties", {}).items():
                least = self.least(variant)
                if "default" in field:
                    yield wrap(least), (*path, key), field["default"]
                yield from self.defaults(field, lambda value, a=least, b=key: wrap(a | {b: value}), (*path, key))


def _type(schema):
    return schema["type"][0] if isinstance(schema.get("type"), list) else schema.get("type")


def _merged(outer, inner):
    both = outer | inner
    if "properties" in both:
        both["properties"] = outer.get("properties", {}) | inner.get("properties", {})
        both["required"] = [*outer.get("required", ()), *inner.get("required", ())]
    return both
