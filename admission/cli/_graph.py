from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import click

from admission._declared import relations
from admission._storage import ObjectIndex
from admission.cli._errors import CannotRun, running
from admission.cli._exit_status import exit_with
from admission.cli._from_settings import variables, wire
from admission.cli._options import (
    STORE,
    Command,
    Sources,
    format_option,
    not_blank,
    selecting_options,
    warn,
    with_settings,
)
from admission.cli._reporting import show_notes, show_report
from admission.cli._store import open_configured_store, warn_of_unloaded
from admission.config import Config
from admission.files import FileCheck, Selection, inert, objects_of
from api_types import Resource
from api_types._internal import Key, describe, key_of, provenance, same_kind
from fault._wording import printable, some

Edge = tuple[Key, Key, str]


class Node(NamedTuple):
    label: str
    exists: bool


@click.command(cls=Command)
@click.argument("paths", nargs=-1)
@format_option("mermaid", "dot")
@click.option("--namespace", callback=not_blank, help="Draw only this namespace's objects and their targets.")
@selecting_options
@with_settings(*STORE, "interpolate", "plugins")
def graph(
    sources: Sources,
    paths: tuple[str, ...],
    output: str,
    namespace: str | None,
    skip_unknown: bool,
    exclude: tuple[str, ...],
) -> None:
    """Draw the references between objects.

    It reads the files that you give, or else the store. A missing target is drawn dashed.
    """
    config = sources.config()
    names_store = "ADMISSION_STORE" in sources.flags
    if paths and names_store:
        raise CannotRun("give either paths or --store")
    kinds = wire(config, reads_files=True, exclude=exclude).kinds
    files = paths or ([config.settings.resources] if config.settings.resources and not names_store else [])
    run = _read(config, Selection(files, skip_unknown, exclude), kinds) if files else None
    objects = objects_of(run.reading.entries) if run else _from_store(config, kinds)
    index, drawn = ObjectIndex(objects), [obj for obj in objects if namespace in (None, obj.metadata.namespace)]
    edges = list(dict.fromkeys(_edges(drawn, index, kinds)))
    keys = dict.fromkeys((*map(key_of, drawn), *(target for _, target, _ in edges)))
    nodes = {key: _node(key, index.get(*key) is not None, run) for key in keys}
    click.echo(inert("\n".join((_mermaid if output == "mermaid" else _dot)(nodes, edges))))


def _node(key: Key, exists: bool, run: FileCheck | None) -> Node:
    kind, namespace, name = key
    if run:
        _, namespace, written = run.variables.identities.key(key)
        name = written if exists else run.variables.as_written(run.reading.named.get(name, (kind, name))[1])
    return Node(printable(describe((kind, namespace, name))), exists)


def _read(config: Config, selection: Selection, kinds: Sequence[type[Resource]]) -> FileCheck:
    """Read but not checked, since a batch that is refused is the one most worth looking at."""
    with running():
        run = FileCheck(selection, kinds, config.settings.interpolate, variables(config), None)
    report = run.report((), ())
    if not report.ok:
        show_report(report, "text")
        exit_with(report)
    show_notes(report, "text", err=True)
    return run


def _from_store(config: Config, kinds: Sequence[type[Resource]]) -> list[Resource]:
    with open_configured_store(config, kinds, read_only=True) as store, running():
        warn_of_unloaded(store)
        objects = [obj for kind in kinds for obj in store.with_stubs.list(kind, None)]
    if unreadable := [describe(key_of(obj)) for obj in objects if provenance(obj).unreadable]:
        warn(f"cannot read {some(unreadable)}, so some references may be missing; admission audit says why")
    return objects


def _edges(objects: Iterable[Resource], index: ObjectIndex, kinds: Sequence[type[Resource]]) -> Iterator[Edge]:
    declared = relations(kinds)
    for obj in objects:
        for relation in (each for each in declared if same_kind(each.source, type(obj))):
            for mention in relation.reference.mentions(obj):
                target = relation.resolve(index, obj, mention.value)
                namespace = obj.metadata.namespace if relation.target.namespaced else None
                key = (relation.target, namespace, mention.value) if target is None else key_of(target)
                yield key_of(obj), key, printable(relation.reference.path.removeprefix("spec.").replace("[]", ""))


def _mermaid(nodes: dict[Key, Node], edges: list[Edge]) -> Iterator[str]:
    def text(words: str) -> str:
        return '"' + "".join(c if c.isalnum() or c in " ./_-" else f"#{ord(c)};" for c in words) + '"'

    ids = {key: f"n{index}" for index, key in enumerate(nodes)}
    yield "flowchart LR"
    yield from (
        f"  {ids[key]}[{text(label)}]{'' if exists else ':::missing'}" for key, (label, exists) in nodes.items()
    )
    yield from (f"  {ids[source]} -->|{text(label)}| {ids[target]}" for source, target, label in edges)
    if not all(node.exists for node in nodes.values()):
        yield "  classDef missing stroke-dasharray: 4 4"


def _dot(nodes: dict[Key, Node], edges: list[Edge]) -> Iterator[str]:
    def text(words: str) -> str:
        return '"' + words.replace("\\", "\\\\").replace('"', '\\"') + '"'

    ids = {key: f"n{index}" for index, key in enumerate(nodes)}
    yield "digraph references {\n  rankdir=LR;\n  node [shape=box];"
    yield from (
        f"  {ids[key]} [label={text(label)}{'' if exists else ', style=dashed'}];"
        for key, (label, exists) in nodes.items()
    )
    yield from (f"  {ids[source]} -> {ids[target]} [label={text(label)}];" for source, target, label in edges)
    yield "}"
