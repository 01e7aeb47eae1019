"""Documents as YAML that kubectl, and any other reader, takes for the same values."""

from collections.abc import Iterable
from typing import Any

import yaml

from admission._yaml._kubectl import KUBECTL_WORDS


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def text(self, text: str) -> yaml.ScalarNode:
        """PyYAML would leave `n` and `1e3` bare, which kubectl reads as false and 1000."""
        is_doubtful = text in KUBECTL_WORDS or text.lstrip("+-._")[:1].isdigit()
        return self.represent_scalar("tag:yaml.org,2002:str", text, style='"' if is_doubtful else None)


_Dumper.add_representer(str, _Dumper.text)


def as_yaml(documents: Iterable[Any]) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, width=120)
