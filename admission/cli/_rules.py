import json
from typing import Any

import attrs
import click

from admission._core import Operation, Stage, operations_of
from admission.cli._errors import running
from admission.cli._from_settings import wire
from admission.cli._options import RULES, Command, Sources, format_option, with_settings
from admission.cli._reporting import echo_json


@click.command(cls=Command)
@format_option("text", "json")
@with_settings(*RULES)
def rules(sources: Sources, output: str) -> None:
    """Show which rules run for each kind and operation, in order and with their mode."""
    kinds, pipeline = wire(sources.config())
    with running():
        plans = [
            (kind, operation, pipeline.plan(kind.gvk, operation)) for kind in kinds for operation in operations_of(kind)
        ]
    if output == "json":
        rows = [
            {
                "apiVersion": kind.api_version,
                "kind": kind.kind,
                "operation": operation,
                "admissions": [*map(_as_json, plan)],
            }
            for kind, operation, plan in plans
        ]
        echo_json({"rules": rows})
        return
    for kind, operation, plan in plans:
        if operation is Operation.CREATE:
            click.echo(f"{kind.kind} ({kind.api_version})")
        click.echo(f"  {operation}:{'' if plan else ' no rules'}")
        for stage in plan:
            options = (f"{name}={json.dumps(value)}" for name, value in _options(stage).items())
            click.echo(f"    {stage.name}: {', '.join((stage.phase, stage.rollout.mode, *options))}")


def _as_json(stage: Stage) -> dict[str, Any]:
    return {"name": stage.name, "phase": stage.phase, "mode": stage.rollout.mode, **_options(stage)}


def _options(stage: Stage) -> dict[str, Any]:
    """Whatever narrows, widens or softens it, besides its mode."""
    given = attrs.asdict(stage.rollout, filter=lambda field, value: field.init and field.name != "mode" and bool(value))
    return given | ({"across_namespaces": True} if stage.across_namespaces else {})
