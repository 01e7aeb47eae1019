"""The bundled kinds and their rules, as two plugins."""

from typing import Any

from admission import builtin
from admission._yaml import read_text
from admission.builtin import DEFAULT_SCHEMA
from admission.cli._errors import blaming
from admission.cli._plugins import Plugin, import_module
from admission.config import Config
from api_types import gateway, v1alpha1


def bundled_plugins(config: Config) -> list[Plugin]:
    settings = config.settings
    probers = _prober(config, "kv_prober"), _prober(config, "blob_prober")
    with blaming(config, "cedar_schema"):
        schema = read_text(settings.cedar_schema) if settings.cedar_schema else DEFAULT_SCHEMA
        limits = settings.max_kv_stores, settings.max_buckets, settings.max_run_input
        platform = Plugin(v1alpha1.KINDS, builtin.admissions(*limits, *probers, cedar_schema=schema))
    return [platform, Plugin(gateway.KINDS, builtin.gateway_admissions())]


def _prober(config: Config, setting: str) -> Any:
    if (reference := getattr(config.settings, setting)) is None:
        return None
    module, _, name = reference.rpartition(":")
    with blaming(config, setting):
        prober = getattr(import_module(module, config.folder), name, None)
        if isinstance(prober, type) or (callable(prober) and not hasattr(prober, "has_any")):
            try:
                prober = prober()
            except (Exception, SystemExit) as error:
                raise ValueError(f"{name}() raised {type(error).__name__}") from None
        if not hasattr(prober, "has_any"):
            raise ValueError(f"{name} is neither a prober, with has_any(prefix), nor a function that makes one")
    return prober
