"""Telling the documents of other tools from ours. What may be one of ours with a mistake in it is not foreign."""

import re
from collections.abc import Sequence
from typing import Any

from admission._yaml import Flaw, Lost
from admission.files._collections import VERSION, VERSION_KEY
from admission.files._manifests import BUNDLED_ADVICE, BUNDLED_GROUPS
from api_types import Resource
from api_types._internal import Kinds, kind_info

ADVICE = " (if it is another tool's, validate with --skip-unknown or --exclude GLOB)"


def kind_name(document: Any) -> str | None:
    """The kind that a document claims, as a store would name it."""
    api_version, kind = (document.get(key) if isinstance(document, dict) else None for key in ("apiVersion", "kind"))
    if not (isinstance(api_version, str) and isinstance(kind, str)):
        return None
    return f"{api_version.rpartition('/')[0]}/{kind}".removeprefix("/")


def advice_for(document: Any) -> str:
    return BUNDLED_ADVICE if (kind_name(document) or "").partition("/")[0] in BUNDLED_GROUPS else ADVICE


def is_foreign(document: Any, kinds: Kinds, flaws: Sequence[Flaw] = ()) -> bool:
    """Whether a document, as written, is of an unknown group or is no manifest at all."""
    if isinstance(document, list):
        return all(is_foreign(item, kinds) for item in document if isinstance(item, dict))
    if not isinstance(document, dict):
        return not (isinstance(document, str) and _mentions_ours(document, kinds))
    if any(flaw.code == "repeated-key" and flaw.path[-1] == "apiVersion" for flaw in flaws):
        return False  # a missing --- may hide one of ours
    if VERSION_KEY in document:
        return str(document[VERSION_KEY]) != VERSION and document.keys().isdisjoint(kinds.collections)
    api_version, name = document.get("apiVersion"), document.get("kind")
    if name == "List" and "items" in document:
        return False
    if isinstance(api_version, str) and "/" not in api_version:  # a Helm chart's is v1 or v2, and so is a kubeconfig's
        kinds = Kinds(kind for kind in kinds if kind.gvk.group or _may_be_of_core(kind, document))
    if isinstance(api_version, str):
        return "${" not in api_version and kinds.is_foreign(api_version, name if isinstance(name, str) else "")
    candidates = (kind for kind in kinds if kind.gvk.group or _may_be_of_core(kind, document))
    lacks_api_version = any(kind.kind == name or kind.api_version in document.values() for kind in candidates)
    lacks_format_version = bool(document) and document.keys() <= kinds.collections.keys()
    return not (lacks_api_version or lacks_format_version)


def _may_be_of_core(kind: type[Resource], document: dict[str, Any]) -> bool:
    """Many files hold the word v1, so a document must also have metadata to be taken for one of Kubernetes' core."""
    return "metadata" in document or not kind_info(kind).follows_kubernetes


def is_foreign_text(lost: Lost, kinds: Kinds) -> bool:
    """The same for text that does not parse, such as a template."""
    return bool(lost.text) and not _mentions_ours(lost.text, kinds)


def _mentions_ours(text: str, kinds: Kinds) -> bool:
    groups = "|".join({re.escape(kind.gvk.group or kind.api_version) for kind in kinds})
    return VERSION_KEY in text or re.search(rf"(?i)apiVersion\W++(?:{groups})(?![\w.-])", text) is not None
