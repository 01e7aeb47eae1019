"""Whether files may hold one of Kubernetes' own kinds. Loading those is slow, so a run without any goes without."""

import io
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from admission._yaml import MAX_FILE_BYTES, STDIN, files_in

_API_VERSION = re.compile(
    rb"""apiVersion["']?\s*:\s*(?:[&!]\S*\s+)*["']?"""
    rb"(?:v1(?![\w./-])|(?:apps|autoscaling|batch|extensions|policy|[\w.]+\.k8s\.io)\\?/|[*|>#])"
)


def may_hold_kubernetes(paths: Sequence[str], exclude: Sequence[str]) -> bool:
    try:
        return any(map(_may_hold, files_in(paths, exclude)))
    except OSError:  # reading them will report it
        return False


def _may_hold(file: str) -> bool:
    if file == STDIN and sys.stdin is not None:
        data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        sys.stdin = io.TextIOWrapper(io.BytesIO(data))
    elif Path(file).is_file():
        with Path(file).open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES)
    else:
        return True  # a pipe can be read only once
    return _API_VERSION.search(data.replace(b"\0", b"")) is not None  # which makes ASCII of UTF-16
