"""Leaving out the bundled kinds that some files do not need, since loading them is a third of a short run.

The text of the files gives only a guess. A document of a kind that was left out is reported as one of an unknown kind,
and the files are then checked again with all the kinds. So the guess never decides a verdict.
"""

from collections.abc import Sequence
from pathlib import Path

from admission._yaml import STDIN, Unreadable, files_in, read_text
from admission.cli._from_settings import Bundled
from admission.config import Config
from admission.files import Report

_OF_PLATFORM, _OF_GATEWAY = "funcd", ("ai-gateway", "_format_version")
_MOST_BYTES = 4 << 20
"""Past this there is little to gain, and a second check would cost much."""


def guess_bundled(config: Config, paths: Sequence[str], exclude: Sequence[str]) -> Bundled:
    """All of them wherever a second check could call a user's code, or could not read the same text."""
    settings = config.settings
    definitions = (*settings.crds, *settings.policies)
    others = (settings.plugins, settings.rollouts, settings.cedar_schema, settings.kv_prober, settings.blob_prober)
    if any(others) or not settings.builtin or (text := _text_of((*paths, *definitions), exclude)) is None:
        return "all"
    if any(each in text for each in _OF_GATEWAY):
        return "all"
    return "none" if definitions and _OF_PLATFORM not in text else "platform"


def may_lack_a_kind(report: Report) -> bool:
    of_reading = (each for each in report.findings if not each.admission)
    return any(each.code in ("unknown-kind", "required") or not each.kind for each in of_reading)


def _text_of(paths: Sequence[str], exclude: Sequence[str]) -> str | None:
    try:
        files = files_in(paths, exclude)
        if STDIN in files or not all(Path(each).is_file() for each in files):  # a pipe can be read only once
            return None
        is_small = sum(Path(each).stat().st_size for each in files) <= _MOST_BYTES
        return "\n".join(map(read_text, files)) if is_small else None
    except (OSError, Unreadable):
        return None
