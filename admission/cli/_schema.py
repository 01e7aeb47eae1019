import json
from collections.abc import Iterable

import click

from admission._yaml import as_yaml
from admission.cli._errors import CannotRun, starting_up
from admission.cli._from_settings import wire
from admission.cli._options import Command, Sources, warn, with_settings
from api_types import Resource, json_schema
from api_types._internal import kind_info
from fault._wording import hint, quote


@click.command(cls=Command)
@click.argument("names", nargs=-1, metavar="[KIND]...")
@click.option("--crd", is_flag=True, help="Print a CustomResourceDefinition for each kind instead, as YAML.")
@with_settings("plugins")
def schema(sources: Sources, names: tuple[str, ...], crd: bool) -> None:
    """Print the JSON Schema of some kinds, or of all of them, for use in an editor.

    If two groups have a kind of the same name, add the group, as in Queue.example.com.
    """
    kinds = wire(sources.config()).kinds
    chosen = dict.fromkeys(_find(name, kinds) for name in names) or kinds
    if crd:
        click.echo(_crds(kind for kind in chosen if names or not kind_info(kind).follows_kubernetes), nl=False)
    else:
        click.echo(json.dumps(json_schema(*chosen), indent=2))


def _crds(kinds: Iterable[type[Resource]]) -> str:
    from admission.kubernetes import crd_for

    with starting_up():
        return as_yaml([crd_for(kind, on_warning=warn) for kind in kinds])


def _find(name: str, kinds: tuple[type[Resource], ...]) -> type[Resource]:
    word, _, group = name.lower().partition(".")
    found = [kind for kind in kinds if word in (kind.kind.lower(), kind.plural) and group in ("", kind.gvk.group)]
    if not found:
        raise CannotRun(f"unknown kind {quote(name)}{hint(name, (kind.kind for kind in kinds))}")
    if len(found) > 1:
        raise CannotRun(f"say which: {' or '.join(f'{kind.kind}.{kind.gvk.group}' for kind in found)}")
    return found[0]
