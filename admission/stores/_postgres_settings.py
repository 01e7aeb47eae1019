"""From a URL to libpq's settings, and from the search path to the schema that holds the store."""

import contextlib
import re
import warnings
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from admission.stores._format import POSTGRES, Dialect
from admission.stores._rows import Sql
from fault import Unavailable
from fault._wording import quote

# A server that has gone silent is noticed within half a minute. The URL or the environment may set these otherwise.
_DEFAULTS = {
    "application_name": "admission",
    "connect_timeout": "5",
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
_SCHEMA = re.compile(r'"((?:[^"]|"")*)"|([^\s,]+)')


def connection_settings(url: str) -> dict[str, Any]:
    """libpq quotes what it cannot parse, which may be the password, so its words are not passed on."""
    place, mark, parameters = url.partition("?")
    authority = place.partition("://")[2].partition("/")[0]
    with contextlib.suppress(psycopg.Error, UnicodeError):
        if place.count("@") == authority.count("@") <= 1 and "\0" not in url:
            # With no database in the URL, libpq would take what follows an @ in a parameter for the host.
            settings = conninfo_to_dict(place + mark + parameters.replace("@", "%40"))
            if all(port.isdecimal() for port in str(settings.get("port", "")).split(",") if port):
                from_environment = {each.keyword.decode() for each in psycopg.pq.Conninfo.get_defaults() if each.val}
                defaults = {name: value for name, value in _DEFAULTS.items() if name not in from_environment}
                return defaults | settings | {"client_encoding": "UTF8"}  # in SQL_ASCII, text would come as bytes
    raise ValueError("the PostgreSQL URL is malformed; percent-encode any of @ / ? # % or space in the password")


def dialect_for_search_path(sql: Sql) -> Dialect:
    """One that looks for the store no further along the search path than the first schema that it names outright.

    PostgreSQL itself passes over a schema that is missing or lacks the tables, and would find another tenant's.
    """
    [(path, user, current, found)] = sql.query(
        "SELECT current_setting('search_path'), current_user, current_schema(), (SELECT nspname FROM pg_namespace"
        " WHERE oid = (SELECT relnamespace FROM pg_class WHERE oid = to_regclass('admission_meta')))"
    )
    searched = []
    for quoted, bare in _SCHEMA.findall(path):
        name = quoted.replace('""', '"') or bare.lower()
        searched.append(user if name == "$user" else name)
        if name != "$user" and not name.startswith("pg_"):
            break
    if current not in searched:
        wanted = f"the schema {quote(searched[-1])}" if searched else "a schema"
        message = f"the search path does not lead to {wanted}; create it, and grant the user USAGE on it"
        raise Unavailable(message, code="store-unavailable")
    if found is None or found in searched:
        return POSTGRES
    message = f"using the schema {quote(current)}, which holds no store yet, and not the store in {quote(found)}"
    warnings.warn(f"{message}; for that one, put its schema first in search_path", RuntimeWarning, stacklevel=4)
    own = "(SELECT oid FROM pg_namespace WHERE nspname = current_schema())"
    return POSTGRES._replace(find_meta=f"{POSTGRES.find_meta} AND relnamespace = {own}")
