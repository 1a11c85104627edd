"""Databases of the tests' own, in which a table is loaded and a query is run."""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pandas as pd
import pytest

MOST_MEGABYTES = 1000  # for each of the server's processes


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Database:
    def load(self, frame, name="new", **types):
        """Make a table of the columns' own types, or of given ones, numbered by "row"."""
        frame = frame.copy().assign(row=range(len(frame)))
        usual = {"i": "BIGINT", "f": "FLOAT8", "b": "BOOLEAN", "M": "TIMESTAMP"}
        columns = (
            f"{quoted(c)} {types.get(c, usual.get(frame[c].dtype.kind, 'TEXT'))}" for c in frame
        )
        rows = (", ".join(map(_literal, row)) for row in frame.to_numpy(object))
        self.run(
            f"DROP TABLE IF EXISTS {name} CASCADE; CREATE TABLE {name} ({', '.join(columns)}); "
            f"INSERT INTO {name} VALUES ({'), ('.join(rows)})"
        )


def _literal(value):
    return "NULL" if pd.isna(value) else "'" + str(value).replace("'", "''") + "'"


class DuckDB(Database):
    dialect, Error = "duckdb", duckdb.Error

    def __init__(self):
        self.run = duckdb.connect(config={"threads": 1, "enable_external_access": False}).execute

    def read(self, query):
        return self.run(f'{query} ORDER BY "row"').df()


class Postgres(Database):
    dialect, Error = "postgres", RuntimeError

    def __init__(self, programs, folder):
        self.command = [programs / "psql", "-XqAt", "-vON_ERROR_STOP=1", "-h", folder, "-Utester"]

    def run(self, commands):
        return _run([*self.command, "postgres"], input=commands).stdout

    def read(self, query):
        rows = self.run(f'BEGIN READ ONLY; SELECT JSON_AGG(t ORDER BY "row") FROM ({query}) AS t')
        return pd.DataFrame(json.loads(rows))


@contextmanager
def postgres():
    """Start a server that listens only on a socket in a temporary folder, and then remove it."""
    found = [
        shutil.which("initdb"),
        *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))[::-1],
    ]
    if os.name != "posix" or not any(found):
        pytest.skip("PostgreSQL's initdb is not installed; on Debian, apt-get install postgresql")
    programs = Path(next(filter(None, found))).resolve().parent
    with tempfile.TemporaryDirectory() as folder:
        owner = {"cwd": folder}
        if os.geteuid() == 0:  # the server refuses to run as root
            shutil.chown(folder, "nobody")
            owner["user"] = "nobody"
        settings = ["-Utester", "-Atrust", "-EUTF8", "--no-locale", "--no-sync"]
        _run([programs / "initdb", *settings, "data"], **owner)
        control = [programs / "pg_ctl", "-Ddata", "-llog", "--wait"]
        options = (
            f"-k '{folder}' -c listen_addresses= -c fsync=off -c jit=off -c shared_buffers=16MB"
        )
        try:
            capped = [
                "sh",
                "-c",
                f'ulimit -v {MOST_MEGABYTES * 1024} 2> /dev/null; exec "$@"',
                "sh",
            ]
            _run([*capped, *control, "-o", options, "start"], **owner)
            yield Postgres(programs, folder)
        finally:
            _run([*control, "-mimmediate", "stop"], **owner)


def _run(command, **options):
    """Run a program that no PG variable can point at another server."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PG")}
    environment["PGCLIENTENCODING"] = "UTF8"
    done = subprocess.run(
        command, capture_output=True, encoding="utf-8", env=environment, **options
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done
