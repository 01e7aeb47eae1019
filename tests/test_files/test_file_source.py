import threading
from pathlib import Path

import pytest

from admission import ControlPlane
from admission.files import FileSource
from api_types.v1alpha1 import Function
from fault import Conflict, Gone, Invalid
from tests.test_files.manifests import (
    KINDS,
    PIPELINE,
    linking,
    manifest,
    only,
    save,
    stream,
)


def source_of(text, **options):
    return FileSource(save("a.yaml", text), KINDS, PIPELINE, **options)


def test_refused_files_stop_the_start_with_the_report():
    with pytest.raises(Invalid, match=r"a\.yaml:4:\d+: Function front"):
        source_of(linking("gone"))


def test_a_reload_swaps_the_snapshot_and_leaves_the_old_one_alone():
    source = source_of(manifest())
    first = source.snapshot
    save("a.yaml", manifest(name="b"))
    assert source.reload().ok
    assert (first.revision, source.revision) == (1, 2)
    assert first.hash != source.hash
    assert [each.list(Function, "default")[0].metadata.name for each in (first, source.snapshot)] == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "code"), [(None, "unreadable-path"), ("", "no-documents"), (linking("x"), "reference-not-found")]
)
def test_a_failed_reload_keeps_the_last_good_snapshot_until_one_succeeds(text, code):
    source = source_of(manifest())
    first = source.snapshot
    Path("a.yaml").unlink()
    if text is not None:
        save("a.yaml", text)
    assert only(source.reload()).code == only(source.last_failure).code == code
    assert source.snapshot is first
    save("a.yaml", manifest())
    assert source.reload().ok
    assert (source.revision, source.hash, source.last_failure) == (2, first.hash, None)


def test_the_hash_follows_variables_but_not_order_or_comments():
    one, other, variables = manifest(spec="{image: '${V}'}"), manifest(name="b"), {"V": "1"}
    source = source_of(stream(one, other), variables=variables, interpolate=True)
    assert source_of("# hello\n" + stream(other, one), variables=variables, interpolate=True).hash == (
        first := source.hash
    )
    variables["V"] = "2"
    assert source.reload().ok
    assert source.hash != first


def test_a_snapshot_serves_reads_and_refuses_writes():
    plane = ControlPlane(source_of(manifest()).snapshot, PIPELINE)
    assert plane.get(Function, "default", "a").metadata.name == "a"
    with pytest.raises(Conflict, match=r"managed in a\.yaml"):
        plane.delete(Function, "default", "a")


def test_readers_on_other_threads_never_see_a_mix():
    def revision(number):
        return stream(*(manifest(name=f"f{index}", spec=f"{{image: r{number}}}") for index in range(20)))

    source, seen, done = source_of(revision(1)), set(), threading.Event()

    def read():
        while not done.wait(0.0001):
            snapshot = source.snapshot
            images = tuple(snapshot.get(Function, "default", f"f{index}").spec.image for index in range(20))
            seen.add((snapshot.revision, images))

    readers = [threading.Thread(target=read) for _ in range(3)]
    for reader in readers:
        reader.start()
    try:
        for number in range(2, 40):
            save("a.yaml", revision(number))
            assert source.reload().ok
    finally:
        done.set()
        for reader in readers:
            reader.join()
    assert len(seen) > 1
    assert all(images == (f"r{number}",) * 20 for number, images in seen)


def test_a_reload_keeps_the_objects_of_a_file_that_has_become_empty():
    save("live/a.yaml", manifest())
    save("live/b.yaml", manifest(name="b"))
    save("live/placeholder.yaml", "")
    source = FileSource("live", KINDS, PIPELINE)
    save("live/b.yaml", "")
    for _ in range(2):
        assert [each.file for each in source.reload().findings if each.severity == "error"] == ["live/b.yaml"]
        assert source.snapshot.count(Function, "default") == 2
    save("live/b.yaml", "# gone\n")
    assert source.reload().ok
    assert source.snapshot.count(Function, "default") == 1


def functions(**images):
    return stream(*(manifest(name=name, spec=f"{{image: {image}}}") for name, image in images.items()))


def test_a_reload_gives_events_for_what_changed_and_only_for_that():
    source = source_of(functions(same="x", changed="x", gone="x"))
    plane = ControlPlane(source, PIPELINE)
    changed, _, same = before = plane.list(Function)
    assert ControlPlane(source.snapshot, PIPELINE).list(Function).version == before.version
    for text in (
        linking("refused"),
        functions(new="x", changed="y", same="x"),
        functions(same="x", changed="y", new="x"),
    ):
        save("a.yaml", text)
        source.reload()
    events = [*plane.watch(Function, after=before.version, timeout=0)]
    assert [(each.type, each.object.metadata.name) for each in events] == [
        ("ADDED", "new"),
        ("MODIFIED", "changed"),
        ("DELETED", "gone"),
    ]
    assert plane.list(Function) == [events[1].object, events[0].object, same]
    now = events[1].object.metadata
    assert (now.uid, now.creation_timestamp) == (changed.metadata.uid, changed.metadata.creation_timestamp)
    assert now.generation == 2


def test_a_waiting_watcher_hears_of_a_reload_once_it_can_be_read():
    source = source_of(functions(a="x"))
    watch = ControlPlane(source, PIPELINE).watch(Function, timeout=30)
    assert next(watch).object == source.snapshot.get(Function, "default", "a")
    save("a.yaml", functions(a="y"))
    (reloading := threading.Timer(0.05, source.reload)).start()
    assert next(watch).object == source.snapshot.get(Function, "default", "a")
    reloading.join()


def test_the_version_of_another_source_is_gone():
    planes = [ControlPlane(source_of(manifest()), PIPELINE) for _ in range(2)]
    for one, other in (planes, planes[::-1]):
        with pytest.raises(Gone):
            next(one.watch(Function, after=other.list(Function).version, timeout=0))
