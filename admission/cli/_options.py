"""The options through which every command gets its settings."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click

from admission._core import Identity
from admission.cli._errors import CannotRun
from admission.config import PREFIX, SETTINGS, Config, ConfigError, attribute, configure, flag_of, is_blank
from admission.files import inert
from fault._wording import printable

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

_BUNDLED = ("builtin", "max_kv_stores", "max_buckets", "max_run_input", "cedar_schema", "kv_prober", "blob_prober")
RULES = ("plugins", "rollouts", *_BUNDLED)
STORE = ("store", "lock_timeout")
WRITING = (*STORE, "log_size")
ALL = tuple(attribute(variable) for variable in SETTINGS if flag_of(variable))


class Sources(NamedTuple):
    """Where the caller said that the settings are, and those given as flags."""

    folder: Path
    frozen: Path | None
    flags: Mapping[str, str]
    uses_store: bool

    def config(self) -> Config:
        return configure(self.folder, self.frozen, os.environ, self.flags, warn, self.uses_store)

    def portable_config(self) -> Config:
        """As any machine would resolve it."""
        return configure(self.folder, self.frozen, None, self.flags, warn, self.uses_store)


class _BundledOption(click.Option):
    def get_help_record(self, ctx: click.Context) -> None:
        """`Command` lists it apart."""


class Command(click.Command):
    """Its help ends with the options of the bundled kinds, which few users need."""

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        bundled = (click.Option.get_help_record(each, ctx) for each in self.params if isinstance(each, _BundledOption))
        with formatter.section("Options for the bundled kinds"):
            formatter.write_dl([*filter(None, bundled)])


class Group(Command, click.Group):
    command_class = Command


def warn(message: str) -> None:
    """Once in a command, which may load its rules twice."""
    context = click.get_current_context(silent=True)
    if message not in (told := context.meta.setdefault("admission.warnings", set()) if context else set()):
        told.add(message)
        click.echo(f"warning: {inert(printable(message))}", err=True)


def _require(flag: str | None, value: object) -> None:
    """A blank is more likely an unset shell variable than a wish for no plugin, no filter or the default."""
    if value == "" or (isinstance(value, tuple) and any(map(is_blank, value))):
        raise CannotRun(f"{flag} needs a value, and was given an empty one")


def not_blank(context: click.Context, option: click.Parameter, value: object) -> object:
    _require(option.opts[0], value)
    return value


def _remember(context: click.Context, option: click.Parameter, value: str | None) -> None:
    _require(option.opts[0], value)
    if value is not None:
        context.meta[f"admission.{option.name}"] = Path(value)


def format_option(*formats: str) -> Decorator:
    """Gives the command an `output`, which is the first of them by default."""
    return click.option(
        "--format",
        "output",
        type=click.Choice(formats),
        default=formats[0],
        show_default=True,
        help="The output format.",
    )


def selecting_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """For a command that reads files, which may lie among those of other tools."""
    skip = click.option("--skip-unknown", is_flag=True, help="Skip documents that belong to other tools.")
    advice = "Skip the files and folders that match. Repeatable."
    return skip(click.option("--exclude", multiple=True, metavar="GLOB", callback=not_blank, help=advice)(command))


def excluding_kinds(command: Callable[..., Any]) -> Callable[..., Any]:
    """For a command that must otherwise cover every stored object."""
    advice = "Go on without this stored kind, which is not loaded. Repeatable."
    return click.option("--exclude", multiple=True, metavar="KIND", callback=not_blank, help=advice)(command)


def retiring(command: Callable[..., Any]) -> Callable[..., Any]:
    """For a command that writes through the rules."""
    advice = "Go on without this rule, which has been enforced on the store, and drop it from its record. Repeatable."
    return click.option("--retire", multiple=True, metavar="NAME", callback=not_blank, help=advice)(command)


def identity_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives the command an `identity`, which is None unless `--as` is given."""

    @functools.wraps(command)
    def run(subject: str | None, groups: tuple[str, ...], **arguments: Any) -> Any:
        if groups and subject is None:
            raise CannotRun("--as-group needs --as")
        return command(identity=subject and Identity(subject, groups), **arguments)

    advice = "A group that the --as user belongs to. Repeatable."
    group = click.option("--as-group", "groups", multiple=True, metavar="GROUP", callback=not_blank, help=advice)
    advice = "The user that rules see as the caller."
    return click.option("--as", "subject", metavar="SUBJECT", callback=not_blank, help=advice)(group(run))


def locating_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """These may stand before the subcommand or after it."""
    common: dict[str, Any] = {"type": click.Path(), "expose_value": False, "callback": _remember}
    folder = click.option("--dir", metavar="FOLDER", help="Read the settings from this folder.", **common)
    frozen = click.option(
        "--frozen", metavar="FILE", help="Read the settings from this file, not from the env files.", **common
    )
    return folder(frozen(command))


def settings_for(names: Sequence[str]) -> tuple[str, ...]:
    """With those that every command has, and those that go with plugins."""
    beside_plugins = ("crds", "policies", "kubernetes_version") if "plugins" in names else ()
    return tuple(dict.fromkeys(("builtin", *names, *beside_plugins, "profile", "portable")))


def with_settings(*names: str) -> Decorator:
    """Give a command a flag for each of these settings, and its Sources as the first argument."""
    names = settings_for(names)

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def run(**arguments: Any) -> Any:
            given = {PREFIX + name.upper(): arguments.pop(f"setting_{name}") for name in names}
            flags = {variable: _text(value) for variable, value in given.items() if value not in (None, ())}
            for variable, value in given.items():
                if variable != f"{PREFIX}PROFILE":
                    _require(flag_of(variable), value)
            meta = click.get_current_context().meta
            try:
                return command(
                    Sources(meta.get("admission.dir", Path()), meta.get("admission.frozen"), flags, "store" in names),
                    **arguments,
                )
            except ConfigError as error:
                raise CannotRun(str(error)) from None

        decorated = locating_options(run)
        for name in reversed(names):
            decorated = _flag(name)(decorated)
        return decorated

    return decorate


def _flag(name: str) -> Decorator:
    setting, flag = SETTINGS[PREFIX + name.upper()], flag_of(PREFIX + name.upper()) or ""
    option = functools.partial(click.option, cls=_BundledOption if name in _BUNDLED else click.Option)
    if setting.type.label == "BOOLEAN":
        return option(f"{flag}/--no-{flag[2:]}", f"setting_{name}", default=None, help=setting.help)
    advice = " Repeatable." if setting.repeatable else ""
    return option(
        flag, f"setting_{name}", metavar=setting.type.label, multiple=setting.repeatable, help=setting.help + advice
    )


def _text(value: str | bool | tuple[str, ...]) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else ",".join(value)
