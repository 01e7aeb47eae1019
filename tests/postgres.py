"""A throwaway PostgreSQL server on loopback."""

import contextlib
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.needs import need


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def programs():
    """The folder of the server's programs. Debian keeps them off the PATH."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    return next((Path(each).resolve().parent for each in found if each), None)


class Postgres:
    def __init__(self, folder, durable=False):
        self._fsync = "on" if durable else "off"  # it matters only if the machine itself goes down
        self._programs = need(programs(), "PostgreSQL's server programs are not installed")
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self._folder, self.port = folder, free_port()
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-sync")

    def _run(self, program, *arguments):
        command = [self._programs / program, f"--pgdata={self._folder}/data", *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL, timeout=60)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self._folder} -c fsync={self._fsync}"
        self._run("pg_ctl", "start", "--wait", f"--log={self._folder}/log", f"--options={options}")

    def stop(self):
        """At once, as in a crash."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def database(self):
        """The URL of a new, empty database."""
        server, name = f"postgresql://postgres@127.0.0.1:{self.port}", f"test_{secrets.token_hex(6)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"


@contextlib.contextmanager
def running_postgres(durable=False):
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        server = Postgres(folder, durable)
        server.start()
        try:
            yield server
        finally:
            with contextlib.suppress(subprocess.CalledProcessError):  # a test may have left it stopped
                server.stop()
