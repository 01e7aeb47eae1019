"""Sample files and a plugin that several tests read."""

from pathlib import Path

EXAMPLES = Path(__file__).resolve().parent
