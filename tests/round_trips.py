"""Batches of many shapes, and a count of the times that one waits for PostgreSQL."""

import contextlib
from unittest import mock

import attrs

from admission import ControlPlane, pipeline_for, rules
from admission.stores import _postgres_wire
from api_types import Metadata, OwnerReference, Reference, Resource


@attrs.frozen(kw_only=True)
class Use:
    part: str
    slot: str


@attrs.frozen(kw_only=True)
class PartSpec:
    parent: str | None = None
    after: str | None = None
    uses: tuple[Use, ...] = ()
    slots: tuple[str, ...] = ()
    zone: str = "north"
    code: str | None = None
    title: str | None = None
    size: int = 1


@attrs.frozen(kw_only=True)
class Part(Resource):
    api_version = "example.com/v1"
    references = (
        Reference("spec.parent", to="Part", on_delete="cascade", acyclic=True),
        Reference("spec.after", to="Part", acyclic=True),
        Reference("spec.uses[].part", to="Part", item=("slot", "spec.slots[]")),
    )
    indexes = ("spec.zone", "spec.code", "spec.size")
    spec: PartSpec


def plane_on(store):
    """With every generic rule that reads the store."""
    many = 10**6
    generic = [
        rules.Unique(Part, ("spec.zone", "spec.code")),
        rules.Unique(Part, "spec.code", across_namespaces=True),
        rules.Unique(Part, "spec.title", key=str.lower),
        rules.Quota(Part, many),
        rules.Quota(Part, many, per="spec.parent"),
        rules.Sum(Part, "spec.size", many),
    ]
    return ControlPlane(store, pipeline_for([Part], generic))


def part(number, namespace="default", finalizers=(), owners=(), **spec):
    metadata = Metadata(name=f"p{number}", namespace=namespace, finalizers=finalizers, owner_references=owners)
    return Part(metadata=metadata, spec=PartSpec(code=f"c{number}", title=f"T{number}", **spec))


def tree(count, fan_out, **more):
    return [part(n, parent=f"p{(n - 1) // fan_out}" if n else None, **more) for n in range(count)]


# Each shape yields the writes to count, one after the other.


def hub(plane, count):
    yield lambda: plane.apply(tree(count, count))
    yield lambda: plane.delete(Part, "default", "p0")


def fan_out_of_20(plane, count):
    yield lambda: plane.apply(tree(count, 20))
    yield lambda: plane.apply(tree(count, 20, size=2))
    yield lambda: plane.delete(Part, "default", "p0")


def owners(plane, count):
    def owned(number, owner):
        uid, name = owner.metadata.uid, owner.metadata.name
        return part(number, owners=(OwnerReference(api_version=Part.api_version, kind="Part", name=name, uid=uid),))

    root = plane.create(part(0))
    middle = plane.apply([owned(n, root) for n in range(1, count // 20)])
    yield lambda: plane.apply([owned(n, middle[n % len(middle)]) for n in range(count // 20, count)])
    yield lambda: plane.delete(Part, "default", "p0")


def finalizers(plane, count):
    parts = [
        *tree(count // 2, 20),
        *(part(count + n, finalizers=("a.b/c",), parent=f"p{n}") for n in range(count // 2)),
    ]
    yield lambda: plane.apply(parts)
    yield lambda: plane.delete(Part, "default", "p0")
    held = [each for each in plane.list(Part) if each.metadata.finalizers]
    yield lambda: plane.apply([each.patch({"metadata": {"finalizers": []}}) for each in held])


def namespaces(plane, count):
    parts = [part(n, f"team-{n // 2}", parent=f"p{n - 1}" if n % 2 else None) for n in range(count)]
    yield lambda: plane.apply(parts)
    yield lambda: plane.apply([], delete=parts[::2])


def items(plane, count):
    def parts(*slots):
        uses = [(Use(part=f"p{n // 2}", slot="used"),) if n else () for n in range(count)]
        return [part(n, slots=slots, uses=each) for n, each in enumerate(uses)]

    yield lambda: plane.apply(parts("used", "spare"))
    yield lambda: plane.apply(parts("used"))
    yield lambda: plane.delete_all(Part, "default")


def chain(plane, count):
    parts = [part(n, after=f"p{n - 1}" if n else None) for n in range(count)]
    yield lambda: plane.apply(parts[: count // 2])
    yield lambda: plane.apply(parts[count // 2 :])
    yield lambda: plane.delete_all(Part, "default")


SHAPES = (hub, fan_out_of_20, owners, finalizers, namespaces, items, chain)


def round_trips(store, shape, count):
    """Those of each write of the shape, which must leave the store empty."""
    plane, counts, wire = plane_on(store), [], _postgres_wire.Connection
    for write in shape(plane, count):
        with contextlib.ExitStack() as stack:
            sent = stack.enter_context(mock.patch.object(wire, "_send", autospec=True, side_effect=wire._send))
            write()
        counts.append(sent.call_count)
    assert not plane.list(Part)
    return counts
