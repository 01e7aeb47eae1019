"""One report for files that were checked in several batches."""

from collections.abc import Mapping, Sequence

import attrs

from admission.files._report import Finding, Identities, Report, has_errors
from admission.files._selection import Selection, nothing_checked


def combined(
    selection: Selection, parts: Sequence[Report], findings: Sequence[Finding], skipped_files: Mapping[str, str]
) -> Report:
    """`findings` are those that belong to none of the parts."""
    found = [*findings, *(finding for part in parts for finding in part.findings)]
    checked, skipped = sum(part.checked for part in parts), sum(part.skipped or 0 for part in parts)
    if not (checked or has_errors(found)) and (skipped or skipped_files or len(parts) > 1):
        found.append(nothing_checked(selection, has_skipped=bool(skipped or skipped_files)))
    identities = Identities()
    for part in parts:
        for field in attrs.fields_dict(Identities):
            getattr(identities, field).update(getattr(part._identities, field))  # noqa: SLF001 - the reports are our own
    return Report(
        checked=checked,
        findings=found,
        skipped=skipped if selection.skip_unknown else None,
        skipped_kinds=sorted({kind for part in parts for kind in part.skipped_kinds}),
        skipped_rules={name: phase for part in parts for name, phase in part.skipped_rules.items()},
        skipped_files=skipped_files,
        resources=() if has_errors(found) else [obj for part in parts for obj in part.resources],
        reviews=[review for part in parts for review in part.reviews],
        identities=identities,
    )
