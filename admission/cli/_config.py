import json
from collections.abc import Callable
from typing import Any

import click

from admission.cli._errors import CannotRun
from admission.cli._options import ALL, Command, Sources, format_option, locating_options, warn, with_settings
from admission.config import NO_PROFILE, PROFILE, ROLLOUTS, SETTINGS, Config, Resolved, profiles, write_env_file
from admission.files import inert
from fault._wording import printable

_MASK = "********"


@click.group()
@locating_options
def config() -> None:
    """Show the settings, or export them for another machine.

    Secrets are never printed.
    """


@config.command(cls=Command)
@format_option("text", "json")
@with_settings(*ALL)
def show(sources: Sources, output: str) -> None:
    """Show each setting, its value and where that value came from."""
    resolved = sources.config().resolved
    if output == "json":
        shown = {name: {"value": _value(name, each), "source": each.source} for name, each in resolved.items()}
        click.echo(inert(json.dumps(shown, indent=2)))
        return
    texts = {name: _MASK if each.secret else printable(each.text or "") for name, each in resolved.items()}
    names, values = max(map(len, texts)), min(max(map(len, texts.values())), 50)
    for name, text in texts.items():
        click.echo(inert(f"{name:{names}}  {text:{values}}  {printable(resolved[name].source)}"))


def _value(variable: str, resolved: Resolved) -> object:
    if resolved.secret:
        return _MASK
    kind = SETTINGS[variable].type
    return resolved.text if resolved.text is None or kind is ROLLOUTS else kind.parse(resolved.text)


@config.command("profiles", cls=Command)
@with_settings()
def list_profiles(sources: Sources) -> None:
    """List the profiles in env.d/."""
    if not sources.folder.is_dir():
        raise CannotRun(f"{sources.folder} is not a folder")
    click.echo(inert("\n".join(map(printable, profiles(sources.folder) or [NO_PROFILE]))))


def _choosing(command: Callable[..., Any]) -> Callable[..., Any]:
    current = click.option("--current", is_flag=True, help="Include the settings of .env and the environment.")
    return click.argument("profile", required=False)(current(with_settings(*ALL)(command)))


def _chosen(sources: Sources, profile: str | None, current: bool) -> Config:
    if profile is not None and current:
        raise click.UsageError("give either a profile or --current")
    if profile is not None:
        sources = sources._replace(flags={**sources.flags, PROFILE: profile})
    return sources.config() if current else sources.portable_config()


@config.command(cls=Command)
@_choosing
def snapshot(sources: Sources, profile: str | None, current: bool) -> None:
    """Print the settings as NAME=value lines, as any machine would resolve them."""
    click.echo(write_env_file(_chosen(sources, profile, current).snapshot()), nl=False)


@config.command(cls=Command)
@_choosing
def freeze(sources: Sources, profile: str | None, current: bool) -> None:
    """Print the settings as a standalone file, to use with --frozen."""
    chosen = _chosen(sources, profile, current)
    settings = chosen.snapshot()
    if chosen.resolved["ADMISSION_STORE"].secret:
        settings["ADMISSION_STORE"] = ""  # an error until it is supplied, where leaving it out would mean SQLite
        warn("the store's URL holds a password, so it is left out; set ADMISSION_STORE where you use the file")
    click.echo(f"# For admission --frozen. It holds no secret.\n{write_env_file(settings)}", nl=False)


@config.command("left-out", cls=Command)
@with_settings(*ALL)
def left_out(sources: Sources) -> None:
    """List the secrets and variables that a snapshot leaves out.

    Set these yourself on the machine that uses the snapshot.
    """
    for name in sources.config().left_out():
        click.echo(inert(printable(name)))
