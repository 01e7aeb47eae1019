import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
POSSESSIVE_GROUP = re.compile(r"\)[*+?]\+(?!,;=)")  # the characters of a URL only look like one


def test_no_pattern_repeats_a_group_possessively():
    """Python 3.11.2, which Debian 12 has, keeps what the last, failed round matched. Write `(?>(?:...)*)` instead."""
    files = (file for package in ("admission", "api_types", "fault") for file in (ROOT / package).rglob("*.py"))
    found = [file.name for file in files if POSSESSIVE_GROUP.search(file.read_text(encoding="utf-8"))]
    assert found == ["_json_events.py"]  # in valid JSON no round fails halfway, and this keeps a long text cheap
