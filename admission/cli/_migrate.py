import sys
from collections import Counter
from pathlib import Path

import click

from admission.cli._errors import CannotRun, running
from admission.cli._exit_status import REFUSED
from admission.cli._from_settings import wire
from admission.cli._options import WRITING, Command, Sources, excluding_kinds, with_settings
from admission.cli._progress import ProgressLine
from admission.cli._reporting import counted, show_notes
from admission.cli._store import open_configured_store, require_loaded, store_to_look_at
from admission.files import Report, inert
from admission.stores import Migrated
from api_types._internal import Unreadable, describe
from fault import Fault
from fault._wording import printable

_MOST_FIELDS = 100  # the keys of a map are part of a path, so there may be one for each object


@click.command(cls=Command)
@click.option("--drop-unknown", is_flag=True, help="Permanently remove stored fields that the classes lack.")
@click.option("--dry-run", is_flag=True, help="Report what it would do, but change nothing.")
@excluding_kinds
@with_settings(*WRITING, "plugins")
def migrate(sources: Sources, drop_unknown: bool, dry_run: bool, exclude: tuple[str, ...]) -> None:
    """Rewrite the stored objects in the current version of their kinds.

    Other writers can keep working, and you can stop it and run it again. It exits 1 if an object is unreadable.
    """
    config = sources.config()
    kinds, stdout, holders = wire(config).kinds, sys.stdout, Counter[str]()

    def tell(result: Migrated) -> None:
        progress("checked" if dry_run else "migrated")
        fields = (f"{result.kind.kind} {path}" for path in result.unknown)
        holders.update(each for each in fields if each in holders or len(holders) < _MOST_FIELDS)
        if result.fault:
            progress.clear()
            named = "" if isinstance(result.fault, Unreadable) else f"{describe(result[:3])}: "
            click.echo(inert(printable(f"{named}{result.fault}")), stdout)

    file = config.settings.store.removeprefix("sqlite:///")
    if file not in (config.settings.store, ":memory:") and not Path(file).exists():
        raise CannotRun(
            f"{config.named('store')}: there is no store at {file}, so nothing to migrate; correct the path"
        )
    store = store_to_look_at(config, kinds) if dry_run else open_configured_store(config, kinds, migrating=True)
    with store, running(), ProgressLine(sum(store.count(kind, None) for kind in kinds)) as progress:
        skipped = require_loaded(store, exclude)
        try:
            outcomes = store.migrate(drop_unknown=drop_unknown, dry_run=dry_run, on_object=tell)
        except Fault as fault:
            raise CannotRun(f"the migration has not finished: {fault}") from None
    verb = ("would drop" if dry_run else "dropped") if drop_unknown else "kept"
    for field, count in sorted(holders.items()):
        click.echo(inert(f"{verb} the unknown {field} in {counted(count, 'object')}"))
    show_notes(Report(checked=0, findings=(), skipped_kinds=skipped), "text")
    tally = ", ".join(f"{outcomes[each]} {each}" for each in ("rewritten", "current", "unreadable") if outcomes[each])
    verdict = "unfinished" if outcomes["unreadable"] else "ok"
    click.echo(f"{verdict}: {tally or 'nothing to do'}{' (dry run)' if dry_run else ''}")
    sys.exit(REFUSED if outcomes["unreadable"] else 0)
