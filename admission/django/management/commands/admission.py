from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from admission._core import Operation
from admission.django._guard import GUARDS, Guarded
from fault._wording import printable


class Command(BaseCommand):
    help = "audit: review every stored row, and fail if any breaks a rule. rules: list the rules of each model."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["audit", "rules"])
        parser.add_argument("--database", default="default", help="The alias of the guarded database.")

    def handle(self, *, action: str, database: str, **options: Any) -> None:
        if (guarded := GUARDS.get(database)) is None:
            raise CommandError(f"the database {database!r} has no guard; call guard() in an AppConfig.ready")
        (self._audit if action == "audit" else self._rules)(guarded)

    def _audit(self, guarded: Guarded) -> None:
        rows = failed = 0
        for review in guarded.audit():
            rows, failed = rows + 1, failed + (not review.allowed)
            found = [("", each) for each in review.denials] + [("warning", each) for each in review.warnings]
            for severity, each in found:
                place = f"{review.request.object.kind} {review.request.name}", (each.field or "").removeprefix("spec.")
                self.stdout.write(
                    printable(": ".join(filter(None, (severity, *place, f"{each.message} [{each.code}]"))))
                )
        if failed:
            raise CommandError(f"{failed} of {rows} rows did not pass")
        self.stdout.write(f"{rows} of {rows} rows passed")

    def _rules(self, guarded: Guarded) -> None:
        for kind in guarded.kinds:
            self.stdout.write(kind.table.model._meta.label)
            plans = {each: {stage.name for stage in guarded.pipeline.plan(kind.gvk, each)} for each in Operation}
            for stage in guarded.pipeline.stages:
                if operations := [each.name.lower() for each, names in plans.items() if stage.name in names]:
                    how = f"{stage.phase.name}, {stage.rollout.mode.name}".lower()
                    self.stdout.write(f"  {stage.name} ({how}): {', '.join(operations)}")
