"""A backup of the wrong database takes the place of no good one, and does not pass for one."""

import json
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import connection

from attest.background import heartbeats
from attest.core import data_folder
from tests import make
from tests.backups.record import EARLIER
from tests.conftest import POSTGRES
from tests.evidence import attest, log, members, zipped
from tests.services import Site

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def backup(tmp_path):
    make.lapsed()
    log(2)
    attest("backup", tmp_path / "backup")
    return tmp_path / "backup"


def check_is_kept(file, reason):
    before = file.read_bytes()
    refusal = attest("backup", file, status=1).stderr
    assert reason in refusal
    assert "--force" in refusal
    assert file.read_bytes() == before


def test_a_backup_replaces_an_earlier_one_and_what_is_no_backup(backup):
    whole = backup.read_bytes()
    log(1)
    for content in (whole, whole[:-100], b"Notes", zipped({"notes.txt": b""})):
        backup.write_bytes(content)
        attest("backup", backup)
        assert members(backup.read_bytes())["history_event.jsonl"].count(b"\n") == 3


def test_a_backup_of_another_installation_or_a_later_format_is_replaced_only_on_purpose(backup):
    contents = members(backup.read_bytes())
    manifest = json.loads(contents["manifest.json"]) | {"version": 2}
    backup.write_bytes(zipped(contents | {"manifest.json": json.dumps(manifest)}))
    check_is_kept(backup, "a later Attest")

    backup.write_bytes((EARLIER / "0.1.0/backup.zip").read_bytes())
    check_is_kept(backup, "another installation")

    attest("backup", backup, "--force")
    attest("backup", backup)


def test_after_going_back_the_later_backup_is_kept_however_far_the_database_gets(backup, tmp_path):
    log(1)
    attest("backup", tmp_path / "later")
    call_command("flush", interactive=False, verbosity=0)
    attest("restore", backup)

    check_is_kept(tmp_path / "later", "changes that this database lacks")
    log(5)
    check_is_kept(tmp_path / "later", "changes that this database lacks")
    attest("backup", backup)


@pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite needs no settings")
def test_a_trial_on_postgresql_does_not_stop_the_backups_of_a_server_that_goes_on(backup, settings, tmp_path):
    settings.DATA_DIR = tmp_path
    (tmp_path / "attest.sqlite3").touch()
    data_folder.note_postgresql_in_use(tmp_path)
    check_is_kept(backup, "has run on PostgreSQL")

    with heartbeats.recording("sweep", timedelta(seconds=30)):
        pass
    attest("backup", backup)


def test_a_job_that_finds_no_database_makes_none(tmp_path):
    with Site(tmp_path) as site:
        for night in ("monday", "tuesday"):
            assert "holds no database" in site.run("backup", tmp_path / night, status=1).stderr
            assert not (tmp_path / night).exists()


@pytest.mark.services
def test_after_a_move_to_postgresql_a_job_without_the_settings_is_refused(tmp_path):
    file = tmp_path / "attest.backup"
    with Site(tmp_path) as job, Site(tmp_path, POSTGRES) as moved:
        job.run("user", "add", "ada@example.org")
        job.run("backup", file)
        moved.env["ATTEST_SECRET_KEY"] = (tmp_path / "data/secret-key").read_text()
        assert moved.run("restore", file).stderr == ""
        # So far, this might have been a test of the backup.
        job.run("backup", file)

        moved.serve()
        assert "has run on PostgreSQL" in job.run("backup", tmp_path / "monday", status=1).stderr
        assert not (tmp_path / "monday").exists()

        moved.run("backup", file)
        good = file.read_bytes()
        assert "changes that this database lacks" in job.run("backup", file, status=1).stderr
        assert file.read_bytes() == good
