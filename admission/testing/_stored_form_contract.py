"""What a store must do so that its kinds can change, as tests."""

import contextlib
from collections.abc import Iterator, Sequence

import attrs

from admission._declared import pipeline_for
from admission._storage import Reads, Store
from admission.control_plane import ControlPlane
from admission.testing._contract import Contract, closing, expect
from api_types import Metadata, Resource, Version

_V1, _V2 = "contract.admission.example/v1", "contract.admission.example/v2"
_NAMED = Metadata(name="a", namespace="one")


@attrs.frozen
class _Spec:
    public: bool = False
    note: str = ""
    tags: Sequence[str] = ()
    zone: str | None = None


@attrs.frozen(kw_only=True)
class _Share(Resource):
    api_version, kind, indexes = _V1, "Share", ("spec.zone",)
    spec: _Spec


@attrs.frozen
class _NewerSpec:
    public: bool = True
    note: str = "none"
    tags: Sequence[str] = ("new",)
    zone: str | None = "north"


@attrs.frozen(kw_only=True)
class _NewerShare(Resource):
    api_version, kind, indexes = _V1, "Share", ("spec.zone",)
    spec: _NewerSpec


@attrs.frozen
class _WiderSpec(_Spec):
    encrypted: bool = False


@attrs.frozen(kw_only=True)
class _WiderShare(Resource):
    api_version, kind, indexes = _V1, "Share", ("spec.zone",)
    spec: _WiderSpec


@attrs.frozen
class _RenamedSpec:
    visible: bool = False
    note: str = ""
    tags: Sequence[str] = ()
    region: str | None = None


@attrs.frozen(kw_only=True)
class _RenamedShare(Resource):
    api_version, kind, indexes = _V2, "Share", ("spec.region",)
    versions = (Version(_V1, renamed={"spec.public": "spec.visible", "spec.zone": "spec.region"}),)
    spec: _RenamedSpec


class StoredFormContract(Contract):
    """The tests for a store that outlives its kinds' classes. Subclass it as you do `StoreContract`, or with it.

    A store passes if it saves `obj.to_dict(stored=True)` under a key with no version in it, reads that with
    `from_dict(document, stored=True)`, and rebuilds any index of its own when a class has changed.
    """

    def reopen(self, kinds: Sequence[type[Resource]]) -> Store:
        """Reopen the store that `open` last returned, with its objects, as a process with other classes would."""
        raise NotImplementedError(f"{type(self).__name__} must define reopen(self, kinds)")

    def test_a_new_default_changes_no_false_or_empty_value(self) -> None:
        self._start_with(_Share(metadata=_NAMED, spec=_Spec(zone="south")))
        with self._as(_NewerShare) as (_, plane):
            spec = plane.get(_NewerShare, "one", "a").spec
            expect(spec, _NewerSpec(public=False, note="", tags=(), zone="south"), "the spec under new defaults")

    def test_an_object_with_no_value_is_found_under_a_new_default(self) -> None:
        self._start_with(_Share(metadata=_NAMED, spec=_Spec()))
        with self._as(_NewerShare) as (store, _):
            found = Reads(store).referrers(_NewerShare, "one", "spec.zone", "north")
            expect([obj.metadata.name for obj in found], ["a"], "the objects that hold the new default")

    def test_the_writes_of_an_older_class_keep_a_newer_field(self) -> None:
        self._start_with(_WiderShare(metadata=_NAMED, spec=_WiderSpec(encrypted=True)))
        with self._as(_Share) as (_, plane):
            plane.patch(_Share, "one", "a", {"metadata": {"labels": {"team": "a"}}})
            plane.update(_Share(metadata=_NAMED, spec=_Spec(note="new")))
        with self._as(_WiderShare) as (_, plane):
            spec = plane.get(_WiderShare, "one", "a").spec
            expect(spec.note, "new", "the field that the older class wrote")
            expect(spec.encrypted, True, "the field that the older class lacks")

    def test_an_object_of_an_earlier_version_is_converted_and_found_by_its_new_paths(self) -> None:
        self._start_with(_Share(metadata=_NAMED, spec=_Spec(public=True, zone="south")))
        with self._as(_RenamedShare) as (store, _):
            found = Reads(store).referrers(_RenamedShare, "one", "spec.region", "south")
            expect([obj.spec for obj in found], [_RenamedSpec(visible=True, region="south")], "the converted specs")

    def _start_with(self, obj: Resource) -> None:
        with self._as(type(obj), is_first=True) as (_, plane):
            plane.create(obj)

    @contextlib.contextmanager
    def _as(self, kind: type[Resource], is_first: bool = False) -> Iterator[tuple[Store, ControlPlane]]:
        with closing((self.open if is_first else self.reopen)([kind])) as store:
            yield store, ControlPlane(store, pipeline_for([kind]))
