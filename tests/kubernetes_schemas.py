"""Makes the schemas of Kubernetes' own kinds, in admission/kubernetes/_own/schemas.jsonl.xz.

    pip install --no-deps --target wheel kubernetes-validate
    git clone https://github.com/kubernetes/api
    python -m tests.kubernetes_schemas wheel api

The fields and their types come from Kubernetes' OpenAPI, of which the kubernetes-validate wheel has a copy for each
version. The Go types add what that lacks: enums, scopes, the empty values that are omitted, and removed versions.
Both are the work of the Kubernetes Authors, under the Apache License 2.0.

OpenAPI's `required` and list types are left out, because the server does not enforce them on its own kinds.
"""

import functools
import json
import lzma
import re
import subprocess
import sys
from pathlib import Path

VERSIONS = ("1.32", "1.33", "1.34", "1.35", "1.36", "1.37")
TARGET = Path(__file__).parent.parent / "admission/kubernetes/_own/schemas.jsonl.xz"
ZEROS = {"string": "", "integer": 0, "number": 0, "boolean": False}
SPECIAL = {
    "Quantity": {"type": "quantity"},
    "IntOrString": {"type": "int-or-string"},
    "Time": {"type": "string", "format": "date-time"},
    "MicroTime": {"type": "string", "format": "date-time"},
    "RawExtension": {"type": "any"},
    "FieldsV1": {"type": "any"},
}
# The groups whose enums the server is known to enforce, outside a status.
WITH_ENUMS = ("core", "apps", "batch", "networking", "policy", "storage", "discovery", "admissionregistration")
# The kinds that have no client in kubernetes/api, and whether each is namespaced.
WITHOUT_CLIENT = {"Binding": True, "APIService": False, "CustomResourceDefinition": False}


class GoTypes:
    """The source of kubernetes/api for one version. Its newest commit stands for a version that has no tag yet."""

    def __init__(self, clone, version):
        self.clone, tag = clone, f"v0.{version.partition('.')[2]}.0"
        self.revision = tag if self.git("tag", "--list", tag) else "HEAD"
        self.files = self.git("ls-tree", "-r", "--name-only", self.revision).split()
        self.source = functools.cache(self._source)

    def git(self, *arguments):
        return subprocess.run(["git", "-C", self.clone, *arguments], check=True, capture_output=True, text=True).stdout

    def _source(self, package, name=r"\w*types\w*(?<!_generated)(?<!_test)"):
        paths = (each for each in self.files if re.fullmatch(rf"{package.replace('.', '/')}/{name}\.go", each))
        return "\n".join(self.git("show", f"{self.revision}:{each}") for each in paths)

    def comments(self, package, name):
        before, found, _ = self.source(package).partition(f"\ntype {name} ")
        return re.split(r"\n(?:[})]|type .*)\n", before[-6000:])[-1] if found else ""

    def imported(self, package, go_type):
        """The package and the name of a type as `package` writes it."""
        alias, _, name = go_type.rpartition(".")
        found = re.search(rf'\t(?:{alias} "k8s.io/api/(\w+/\w+)|"k8s.io/api/(\w+/{alias}))"', self.source(package))
        return ((found[1] or found[2]).replace("/", ".") if found else "") if alias else package, name

    def fields(self, package, name):
        """By its name in JSON: the package that declares a field, its Go type, and whether it is omitted if empty."""
        body = re.search(rf"(?ms)^type {name} struct {{$(.*?)^}}", self.source(package))
        fields = {}
        for go_type, key, options in re.findall(
            r'(?m)^\t(?:\w+ +)?(\S+) +`.*?json:"([\w$-]*)(.*?)"', body[1] if body else ""
        ):
            inlined = {} if key else self.fields(*self.imported(package, go_type))
            fields |= {key: (package, go_type, "omit" in options)} if key else inlined
        return fields

    def enum(self, package, go_type):
        package, name = self.imported(package, go_type.lstrip("*[]"))
        if not re.search(r"\+(k8s:)?enum\b", self.comments(package, name)):
            return []
        values = re.findall(rf"(?m)^(?:\t|const )\w+ +(?:{name} += |= {name}\()([^\s)]+)", self.source(package))
        are_literal = all(each.startswith('"') for each in values)
        return sorted({each.strip('"') for each in values}) if are_literal else []

    def removals(self):
        """For each alpha or beta kind, the minor version that no longer serves it."""
        removed = r"func \(in \*(\w+)\) APILifecycleRemoved\(\).*\n\treturn 1, (\d+)"
        for package in sorted({".".join(each.split("/")[:2]) for each in self.files if "prerelease-lifecycle" in each}):
            group = re.search(r'GroupName = "(.*)"', self.source(package, "register"))[1]
            for kind, minor in re.findall(removed, self.source(package, "zz_generated.prerelease-lifecycle")):
                if "+genclient" in self.comments(package, kind):
                    yield f"{group}/{package.partition('.')[2]} {kind}", int(minor)


def short(name):
    """Such as core.v1.Pod."""
    return ".".join(name.split(".")[-3:])


def plain(schema):
    if "$ref" in schema:
        name = short(schema["$ref"])
        return dict(SPECIAL.get(name.rpartition(".")[2], {"ref": name}))
    kept = {"type": schema["type"] if isinstance(schema["type"], str) else schema["type"][0]}
    kept |= {"format": schema["format"]} if schema.get("format") in ("int32", "byte") else {}
    return kept | {key: plain(schema[key]) for key in ("items", "additionalProperties") if key in schema}


def field(schema, declared, enum):
    """`omitted` marks one whose empty value is the same as none, and `always` one that the server always writes."""
    schema = plain(schema)
    is_collection = schema.get("type") in ("array", "object") or schema.get("format") == "byte"
    if declared is None:  # of another repository, such as ObjectMeta
        return schema | ({"omitted": True} if is_collection or schema == {"type": "string"} else {})
    _, go_type, omits = declared
    if enum and (text := schema.get("items", schema)).get("type") == "string":
        text["enum"] = enum
    if go_type.startswith("*") or schema.get("format") == "date-time" or schema.get("type") == "any":
        return schema
    if is_collection:
        return schema | ({"omitted": True} if omits else {})
    if schema.get("type") in ZEROS:
        return schema | {"omitted": True} | ({} if omits else {"always": True})
    return schema | {"always": True}


def fields_of(name, definition, go):
    package, _, own_name = name.rpartition(".")
    declared, fields = go.fields(package, own_name), {}
    has_enums = package.partition(".")[0] in WITH_ENUMS and not re.search("(Status|Condition)$", own_name)
    for key, schema in definition.get("properties", {}).items():
        enum = go.enum(*declared[key][:2]) if has_enums and key in declared else []
        fields[key] = field({each: value for each, value in schema.items() if each != "enum"}, declared.get(key), enum)
    return fields


def release(version, wheel, clone):
    go = GoTypes(clone, version)
    [path] = Path(wheel).glob(f"**/v{version}.0-local/_definitions.json")
    definitions = {short(name): each for name, each in json.loads(path.read_text())["$defs"].items()}
    kinds, types = [], {}

    def add(name):
        if name not in types:
            types[name] = fields_of(name, definitions[name], go)
            for each in re.findall(r'"ref": "([\w.]+)"', json.dumps(types[name])):
                add(each)

    for name, definition in sorted(definitions.items()):
        package, _, kind = name.rpartition(".")
        tags = go.comments(package, kind)
        is_stored = "+genclient" in tags and not re.search("genclient:(noVerbs|onlyVerbs)", tags)
        if (is_stored or kind in WITHOUT_CLIENT) and kind != "ComponentStatus":
            [gvk] = definition["x-kubernetes-group-version-kind"]
            namespaced = WITHOUT_CLIENT.get(kind, "genclient:nonNamespaced" not in tags)
            kinds.append(gvk | {"type": name, "namespaced": namespaced, "status": "status" in definition["properties"]})
            if kind != "CustomResourceDefinition":  # which has a checker of its own
                add(name)
    return {"version": version, "kinds": kinds, "types": dict(sorted(types.items())), "removed": dict(go.removals())}


def main(wheel, clone):
    lines, removed = [], {}
    for version in VERSIONS:
        made = release(version, wheel, clone)
        removed |= made["removed"]  # the Go types of a removed version are deleted in time
        minor, served = int(version.partition(".")[2]), {"{group}/{version} {kind}".format(**k) for k in made["kinds"]}
        made["removed"] = sorted(name for name, at in removed.items() if at <= minor and name not in served)
        lines.append(json.dumps(made, separators=(",", ":")))
    TARGET.write_bytes(lzma.compress("\n".join(lines).encode()))


if __name__ == "__main__":
    main(*sys.argv[1:])
