from admission._declared import DeletionProtection, ReferenceValidity, Relation, relations
from api_types import Resource
from api_types.v1alpha1 import KINDS, Function


def bindings_to(target: type[Resource]) -> list[Relation]:
    """The ways in which a Function references a `target`."""
    return [each for each in relations(KINDS) if each.source is Function and each.target is target]


class LinkValidity(ReferenceValidity):
    """Checks that the target of every link exists in the namespace, and that the links form no cycle."""

    def __init__(self) -> None:
        super().__init__("link-validity", bindings_to(Function), bindings_to(Function))


class LinkDeletionProtection(DeletionProtection):
    """A Function that another links to cannot be deleted."""

    def __init__(self) -> None:
        super().__init__("link-deletion-protection", bindings_to(Function))
