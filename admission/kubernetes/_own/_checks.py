"""The checks that compare one field with another. The values have the right types, but any field may be missing."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from admission._cel import amount_of_quantity, complaints
from api_types._internal import Path, Problem, at, render
from fault._wording import hint, some

Fields = Mapping[str, Any]
Check = Callable[[Any], Iterable[Problem]]

_SECRET_KEYS = {
    "kubernetes.io/tls": ("tls.crt", "tls.key"),
    "kubernetes.io/dockercfg": (".dockercfg",),
    "kubernetes.io/dockerconfigjson": (".dockerconfigjson",),
    "kubernetes.io/ssh-auth": ("ssh-privatekey",),
}


def holds(test: Callable[[Any], object], message: str, path: str = "", code: str = "invalid") -> Check:
    """The error is at `path`, below the value that is tested."""
    return lambda value: () if test(value) else [Problem((*filter(None, path.split(".")),), code, message)]


def one_of(*keys: str, but: Sequence[str] = (), or_none: bool = False) -> Check:
    """With no `keys`, all fields count `but` some."""

    def check(fields: Fields) -> Iterator[Problem]:
        given = [key for key in fields if (key in keys if keys else key not in but)]
        if len(given) > 1:
            yield Problem((given[1],), "at-most-one" if or_none else "exactly-one", f"cannot go with {given[0]}")
        elif not given and not or_none:
            yield Problem((), "exactly-one", f"must have one of {some(keys, 10)}" if keys else "must have a source")

    return check


def only_with(key: str, value: str, *dependents: str) -> Check:
    return lambda fields: (
        Problem((each,), "forbidden", f"needs {key}: {value}")
        for each in dependents
        if each in fields and fields.get(key) != value
    )


def unique(*keys: str, within: Sequence[str] = ()) -> Check:
    """Among the items of a list or, for a mapping, of the lists `within` it. Those that lack the first key are free."""

    def check(value: Any) -> Iterator[Problem]:
        seen: dict[tuple[Any, ...], Path] = {}
        for path, item in _items(value, *within) if within else (((index,), each) for index, each in enumerate(value)):
            if item.get(keys[0]) and (first := seen.setdefault(tuple(map(item.get, keys)), path)) != path:
                other = render(first) if within else f"item {first[0]}"
                yield Problem((*path, keys[0]), "duplicate", f"has the same {' and '.join(keys)} as {other}")

    return check


def _items(fields: Fields, *keys: str) -> Iterator[tuple[Path, Fields]]:
    return (((key, index), item) for key in keys for index, item in enumerate(fields.get(key, ())))


def valid_keys(is_valid: Callable[[str], object], need: str) -> Check:
    return lambda fields: (Problem((key,), "invalid-key", f"this key {need}") for key in fields if not is_valid(key))


def selects_template(spec: Fields) -> Iterator[Problem]:
    labels, selector = at(spec, ("template", "metadata", "labels")) or {}, spec.get("selector", {})
    if "selector" in spec and not selector:
        yield Problem(("selector",), "required", "must select something; give it the matchLabels of the template")
    yield from _missed(selector.get("matchLabels", {}), labels, ("selector", "matchLabels"))
    for path, term in _items(selector, "matchExpressions"):
        is_among, has_key = labels.get(term.get("key")) in term.get("values", ()), term.get("key") in labels
        verdicts = {"In": is_among, "NotIn": not is_among, "Exists": has_key, "DoesNotExist": not has_key}
        if not verdicts.get(term.get("operator", ""), True):
            yield Problem(("selector", *path), "invalid", "does not match the labels of the template")


def selects_template_by_labels(spec: Fields) -> Iterator[Problem]:
    return _missed(spec.get("selector", {}), at(spec, ("template", "metadata", "labels")) or {}, ("selector",))


def _missed(wanted: Fields, labels: Fields, path: Path) -> Iterator[Problem]:
    for key in (key for key, value in wanted.items() if labels.get(key) != value):
        advice = "give it the same value in template.metadata.labels"
        yield Problem((*path, key), "invalid", f"does not match the labels of the template; {advice}")


def mounts_have_volumes(pod: Fields, claims: Sequence[str] = (), prefix: Path = ()) -> Iterator[Problem]:
    names = [*(each.get("name", "") for each in pod.get("volumes", ())), *claims]
    known = {*names}
    for path, container in _items(pod, "containers", "initContainers"):
        for below, mount in _items(container, "volumeMounts", "volumeDevices"):
            if (name := mount.get("name")) and name not in known:
                advice = hint(name, names) or "; add it to volumes"
                yield Problem((*prefix, *path, *below, "name"), "invalid", f"names no volume of the pod{advice}")


def mounts_have_volumes_or_claims(spec: Fields) -> Iterator[Problem]:
    claims = [each["metadata"].get("name", "") for each in spec.get("volumeClaimTemplates", ())]
    return mounts_have_volumes(spec["template"]["spec"], claims, ("template", "spec"))


def not_above(lower: str, upper: str) -> Check:
    """For two maps of quantities."""

    def check(fields: Fields) -> Iterator[Problem]:
        for name, amount in fields.get(lower, {}).items():
            if (most := fields.get(upper, {}).get(name)) and amount_of_quantity(amount) > amount_of_quantity(most):
                yield Problem((lower, name), "out-of-range", f"must be at most {upper}.{name}, which is {most}")

    return check


def devices_have_limits(resources: Fields) -> Iterator[Problem]:
    for name, amount in resources.get("requests", {}).items():
        most = resources.get("limits", {}).get(name)
        is_device = "/" in name and "kubernetes.io/" not in name
        if is_device and (most is None or amount_of_quantity(amount) < amount_of_quantity(most)):
            yield Problem(("requests", name), "invalid", f"needs the same amount in limits.{name}")


def resource_names(*known: str) -> Check:
    def check(amounts: Fields) -> Iterator[Problem]:
        for name in (name for name in amounts if name not in known and "/" not in name and "hugepages-" not in name):
            advice = hint(name, known) or "; one of your own needs a domain, as in example.com/gpu"
            yield Problem((name,), "invalid-key", f"unknown resource{advice}")

    return check


def values_fit_operator(term: Fields) -> Iterator[Problem]:
    if term.get("operator") in ("In", "NotIn") and "values" not in term:
        yield Problem(("values",), "required", f"is required with the operator {term['operator']}")
    elif term.get("operator") in ("Exists", "DoesNotExist") and "values" in term:
        yield Problem(("values",), "forbidden", f"cannot go with the operator {term['operator']}")


def service_ports(spec: Fields) -> Iterator[Problem]:
    ports, is_headless = spec.get("ports", ()), "None" in (spec.get("clusterIP"), *spec.get("clusterIPs", ()))
    if not (ports or is_headless or spec["type"] == "ExternalName"):
        yield Problem(("ports",), "required", "is required, unless clusterIP is None")
    if is_headless and spec["type"] in ("NodePort", "LoadBalancer"):
        yield Problem(("clusterIP",), "invalid", f"cannot be None in a Service of type {spec['type']}")
    if "externalTrafficPolicy" in spec and spec["type"] == "ClusterIP" and "externalIPs" not in spec:
        yield Problem(("externalTrafficPolicy",), "forbidden", "needs a Service of type NodePort or LoadBalancer")
    for path, port in _items(spec, "ports"):
        if len(ports) > 1 and "name" not in port:
            yield Problem((*path, "name"), "required", "is required when there is more than one port")
        if "nodePort" in port and spec["type"] == "ClusterIP":
            yield Problem((*path, "nodePort"), "forbidden", "needs a Service of type NodePort or LoadBalancer")


def policy_rule(rule: Fields) -> Iterator[Problem]:
    if "nonResourceURLs" not in rule:
        for key in (key for key in ("apiGroups", "resources") if key not in rule):
            yield Problem((key,), "required", "is required" + '; the core group is ""' * (key == "apiGroups"))
    elif not rule.keys().isdisjoint(("apiGroups", "resources", "resourceNames")):
        yield Problem(("nonResourceURLs",), "forbidden", "cannot go with resources; give it a rule of its own")


def subject(fields: Fields) -> Iterator[Problem]:
    if fields.get("kind") == "ServiceAccount":
        if "apiGroup" in fields:
            yield Problem(("apiGroup",), "forbidden", "must be left out for a ServiceAccount")
        if "name" in fields and complaints("dns1123Subdomain", fields["name"]):
            yield Problem(("name",), "wrong-format", "must be the name of a ServiceAccount, which is a DNS name")
    elif fields.get("apiGroup", "rbac.authorization.k8s.io") != "rbac.authorization.k8s.io":
        yield Problem(("apiGroup",), "not-an-option", "must be rbac.authorization.k8s.io")


def keys_of_secret_type(secret: Fields) -> Iterator[Problem]:
    for key in (key for key in _SECRET_KEYS.get(secret["type"], ()) if key not in secret.get("data", ())):
        yield Problem(("data", key), "required", f"is required in a Secret of type {secret['type']}")


def metric_has_its_source(metric: Fields) -> Iterator[Problem]:
    name = metric.get("type", "")
    key = name[:1].lower() + name[1:]
    if key in ("resource", "pods", "object", "external", "containerResource") and key not in metric:
        yield Problem((key,), "required", f"is required in a metric of type {name}")
