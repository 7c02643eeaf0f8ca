"""A real PostgreSQL server of the tests' own."""

import glob
import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg

_BIN = Path(
    max(glob.glob("/usr/lib/postgresql/*/bin/pg_ctl"), default=None) or shutil.which("pg_ctl") or ""
).parent


class Postgres:
    def __init__(self):
        self.directory = Path(tempfile.mkdtemp(prefix="postgres-", dir="/tmp"))
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self.directory, self._user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._numbers = itertools.count()
        self._run("initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-sync", "data")
        self.start()

    def start(self):
        options = f"-p {self.port} -k {self.directory} -c listen_addresses=127.0.0.1 -c fsync=off"
        self._run("pg_ctl", "-D", "data", "-o", options, "-l", "log", "-w", "start")

    def stop(self):
        self._run("pg_ctl", "-D", "data", "-m", "fast", "-w", "stop")

    def new_database(self):
        name = f"test_{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def url(self, database):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def close(self):
        self.stop()
        shutil.rmtree(self.directory)

    def _run(self, program, *args):
        env = {"PATH": "/usr/bin:/bin", "LC_ALL": "C"}
        subprocess.run(
            [_BIN / program, *args],
            cwd=self.directory,
            env=env,
            user=self._user,
            check=True,
            capture_output=True,
        )
