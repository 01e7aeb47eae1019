"""Every setting, once. Flags, snapshots and the reference page follow from this class."""

import re
import zlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import attrs

from admission._core import Rollout
from admission._storage import LOG_SIZE
from admission.config import _setting_types as values
from admission.config._setting_types import Type

PREFIX = "ADMISSION_"
STATE_FOLDER = ".admission"


class Setting(NamedTuple):
    type: Type
    help: str
    default: str | Callable[[str], str] | None = None
    """Text, or what derives it from the environment's name."""
    is_secret: Callable[[str], bool] = lambda text: False
    flag: str | None = ""
    """By default it follows from the name. None if there is none."""
    repeatable: bool = False


def _setting(*arguments: Any, **options: Any) -> Any:
    return attrs.field(metadata={Setting: Setting(*arguments, **options)})


def name_of_folder(folder_name: str) -> str:
    label = re.sub(r"[^a-z0-9]+", "-", folder_name.lower()).strip("-")[:63].rstrip("-")
    return label or f"env-{zlib.crc32(folder_name.encode(errors='replace')):08x}"


def _port_in_block(offset: int) -> Callable[[str], str]:
    return lambda name: str(20_000 + zlib.crc32(name.encode()) % 1000 * 10 + offset)


def default_store(name: str) -> str:
    return f"sqlite:///{STATE_FOLDER}/{name}.db"


@attrs.frozen(kw_only=True, repr=False)
class Settings:
    profile: str | None = _setting(values.PROFILE_NAME, "The profile in env.d/ that overrides admission.env.")
    portable: bool = _setting(values.SWITCH, "Skip .env, as on a machine that has none.", "false")
    name: str = _setting(values.LABEL, "The environment's name, which picks the default ports and store.", str)

    store: str = _setting(values.STORE, "The URL of the store.", default_store, values.holds_password)
    lock_timeout: float = _setting(values.SECONDS, "How long a write may wait for a lock.", "10")
    log_size: int = _setting(values.COUNT, "How many changes to keep, so that a watch can resume.", str(LOG_SIZE))
    resources: str | None = _setting(values.PATH, "The file or folder of objects. A server serves it read-only.")
    interpolate: bool | None = _setting(
        values.SWITCH, "Replace ${VAR} in all files, or in none. By default, only in collection files."
    )

    builtin: bool | None = _setting(
        values.SWITCH, "Load the bundled kinds and their rules. By default, only if nothing else brings kinds."
    )
    plugins: tuple[str, ...] = _setting(
        values.MODULES, "Modules or files with your own kinds and rules.", "", flag="plugin", repeatable=True
    )
    crds: tuple[str, ...] = _setting(values.PATHS, "Files or folders whose CRDs become kinds.", "", repeatable=True)
    policies: tuple[str, ...] = _setting(
        values.PATHS, "Files or folders with ValidatingAdmissionPolicies, bindings and params.", "", repeatable=True
    )
    kubernetes_version: str | None = _setting(
        values.VERSION, "The version of Kubernetes whose own kinds are known, such as 1.34. By default, the newest."
    )
    rollouts: Mapping[str, Rollout] = _setting(
        values.ROLLOUTS,
        "Put rules in warn or audit mode, or switch them off.",
        "",
        flag="rollout",
        repeatable=True,
    )
    max_kv_stores: int = _setting(values.INTEGER, "The KVStore quota per namespace, or 0 for no limit.", "100")
    max_buckets: int = _setting(values.INTEGER, "The Bucket quota per namespace, or 0 for no limit.", "100")
    max_run_input: int = _setting(
        values.INTEGER, "The largest WorkflowRun input in bytes, or 0 for no limit.", "1048576"
    )
    cedar_schema: str | None = _setting(values.PATH, "The Cedar schema that policies are checked against.")
    kv_prober: str | None = _setting(values.OBJECT, "A KVProber, or a function that makes one.")
    blob_prober: str | None = _setting(values.OBJECT, "A BlobProber, or a function that makes one.")

    host: str = _setting(values.HOST, "The address to listen on.", "127.0.0.1")
    port: int = _setting(values.PORT, "The port of the API, or 0 for any free port.", _port_in_block(0))
    metrics_port: int = _setting(values.PORT, "The port of /metrics, or 0 for any free port.", _port_in_block(1))
    # No flag, because anyone on the machine can read a command line.
    token: str | None = _setting(values.TOKEN, "An admin's bearer token.", is_secret=bool, flag=None)
    token_file: str | None = _setting(values.PATH, "A file of bearer tokens, with their users, roles and namespaces.")
    tls: bool = _setting(values.SWITCH, "Serve HTTPS. Turn it off only behind a proxy.", "true")
    tls_cert: str | None = _setting(values.PATH, "The certificate, in PEM. Without one, a self-signed one is made.")
    tls_key: str | None = _setting(values.PATH, "The certificate's private key, in PEM.")
    workers: int = _setting(values.COUNT, "How many processes serve the port. More than one needs PostgreSQL.", "1")
    max_watches: int = _setting(values.COUNT, "How many watches may be open at once.", "1000")
    log_level: str = _setting(values.LEVEL, "How much the server logs. At info, it logs every decision.", "info")


SETTINGS: dict[str, Setting] = {
    PREFIX + field.name.upper(): field.metadata[Setting] for field in attrs.fields(Settings)
}


def attribute(variable: str) -> str:
    return variable.removeprefix(PREFIX).lower()


def flag_of(variable: str) -> str | None:
    flag = SETTINGS[variable].flag
    return None if flag is None else f"--{flag or attribute(variable).replace('_', '-')}"
