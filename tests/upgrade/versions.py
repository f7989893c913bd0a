"""An installation that runs the released code or today's, as its operator chooses."""

import io
import json
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import chdir, closing

import psycopg

from tests.conftest import POSTGRES, need
from tests.services import ROOT, Site

RELEASED_COMMIT = "6c046f5"

SQLITE = "SQLite"
POSTGRESQL = "PostgreSQL"

RUN_IN_THE_PAST = """
import sys, time, time_machine
time_machine.travel(time.time() - int(sys.argv.pop(1)) * 86400).start()
from attest.cli import main
main()
"""


def unpack_released_code(folder):
    archive = subprocess.run(["git", "-C", ROOT, "archive", "--format=zip", RELEASED_COMMIT], capture_output=True)
    need(archive.returncode == 0, f"the commit {RELEASED_COMMIT} in Git's history")
    with zipfile.ZipFile(io.BytesIO(archive.stdout)) as files:
        files.extractall(folder)
    return folder


def find_server(database):
    """What a site needs to run on this kind of database: a PostgreSQL server's URL, or None."""
    if database == SQLITE:
        return None
    return need(POSTGRES, "ATTEST_TEST_DATABASE_URL")


class VersionedSite(Site):
    """`code` is the folder of the version that is installed."""

    def __init__(self, folder, postgres=None, code=ROOT, **variables):
        super().__init__(folder, postgres, **variables)
        self.install(code)

    def install(self, code):
        self.code = code
        self.env["PYTHONPATH"] = str(code)

    def run(self, *arguments, **options):
        return super().run(*arguments, cwd=self.code, **options)

    def start(self, *arguments, **options):
        with chdir(self.code):
            return super().start(*arguments, **options)

    def run_python(self, program, *arguments):
        command = [sys.executable, "-c", program, *map(str, arguments)]
        done = subprocess.run(command, env=self.env, cwd=self.code, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def run_days_ago(self, days, *arguments):
        return self.run_python(RUN_IN_THE_PAST, days, *arguments)

    def export(self, report, *options):
        lines = self.run("export", report, "--format", "jsonl", *options).stdout.splitlines()
        return [json.loads(line) for line in lines]

    @property
    def data_folder(self):
        return self.folder / "data"

    def copy_data_of(self, other):
        """Nothing may be running on either site."""
        if other.data_folder.exists():
            shutil.copytree(other.data_folder, self.data_folder)
        if self.postgres:
            self.env["ATTEST_SECRET_KEY"] = other.env["ATTEST_SECRET_KEY"]
            with psycopg.connect(self.postgres, autocommit=True) as server:
                server.execute(f"DROP DATABASE {self.database}")
                server.execute(f"CREATE DATABASE {self.database} TEMPLATE {other.database}")

    def connect(self):
        """The database, as its owner would open it."""
        if self.postgres:
            return psycopg.connect(self.env["ATTEST_DATABASE_URL"], autocommit=True)
        return closing(sqlite3.connect(self.data_folder / "attest.sqlite3", isolation_level=None))

    def list_migrations(self):
        with self.connect() as database:
            return set(database.execute("SELECT app, name FROM django_migrations"))
