"""Small CRDs and their objects, for tests."""

INTEGER, NUMBER, STRING, BOOLEAN = ({"type": name} for name in ("integer", "number", "string", "boolean"))
ANYTHING = {"x-kubernetes-preserve-unknown-fields": True}
INT_OR_STRING = {"x-kubernetes-int-or-string": True}
EMBEDDED = {"type": "object", "x-kubernetes-embedded-resource": True} | ANYTHING


def record(*required, **properties):
    return {"type": "object", "properties": properties} | ({"required": list(required)} if required else {})


def map_of(values):
    return {"type": "object", "additionalProperties": values, "maxProperties": 8}


def list_of(items, list_type=None, *keys):
    schema = {"type": "array", "items": items, "maxItems": 8}
    schema |= {"x-kubernetes-list-type": list_type} if list_type else {}
    return schema | ({"x-kubernetes-list-map-keys": list(keys)} if keys else {})


def ruled(schema, *rules):
    entries = [each if isinstance(each, dict) else {"rule": each} for each in rules]
    return schema | {"x-kubernetes-validations": entries}


def version(name, schema, **more):
    return {"name": name, "served": True, "storage": False, "schema": {"openAPIV3Schema": schema}} | more


def crd_of(*versions, kind="Widget", group="example.com", scope="Namespaced", **more):
    """The first version is the one that is stored."""
    plural = f"{kind.lower()}s"
    spec = {
        "group": group,
        "names": {"kind": kind, "plural": plural},
        "scope": scope,
        "versions": [versions[0] | {"storage": True}, *versions[1:]],
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": spec | more,
    }


def crd(spec, **options):
    return crd_of(version("v1", record(spec=spec)), **options)


def widget(spec, name="a", api_version="example.com/v1", kind="Widget", **more):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec} | more
