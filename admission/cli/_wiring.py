"""The kinds and the pipeline that every command runs with."""

from collections.abc import Iterable
from typing import NamedTuple

import click

from admission import Pipeline, builtin
from admission.cli._errors import CannotRun, starting_up
from admission.cli._plugins import load_plugins
from admission.rules._integrity import unenforced
from api_types import Resource, v1alpha1

plugin_option = click.option(
    "--plugin",
    "plugins",
    multiple=True,
    metavar="MODULE_OR_FILE",
    help="Add a module's kinds and admissions to the built-in ones. Repeatable.",
)


class Wiring(NamedTuple):
    kinds: tuple[type[Resource], ...]
    pipeline: Pipeline


def wire(plugins: Iterable[str]) -> Wiring:
    own_kinds, own_admissions = load_plugins(plugins)
    with starting_up():
        kinds = (*v1alpha1.KINDS, *own_kinds)
        admissions = [*builtin.admissions(), *own_admissions]
        pipeline = Pipeline(admissions)
        if loose := unenforced(kinds, admissions):
            references = ", ".join(dict.fromkeys(f"{each.source.kind} {each.reference.path}" for each in loose))
            raise CannotRun(f"nothing enforces the references {references}; add *rules.integrity(kinds) to admissions")
    return Wiring(tuple(dict.fromkeys(kinds)), pipeline)
