import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import connection
from hypothesis import given, settings
from hypothesis import strategies as st

from attest.backups import restoring, saving
from attest.core import schema
from attest.core.errors import Refused
from attest.documents.actions import reviews
from attest.documents.actions.policy import apply_policy
from attest.history import guards, signing
from attest.history.events import OPERATOR
from attest.history.log import head
from attest.history.models import Commit
from tests import make
from tests.backups.record import EARLIER
from tests.evidence import attest, damaged, exported, log, members, rows, typed, zipped

pytestmark = pytest.mark.django_db(transaction=True)

CHANGED_BY_A_RESTORE = ["Counter", "Commit", "Inspection"]


@pytest.fixture
def backup(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ada = make.person()
    make.team("#ops", ada)
    make.api("factors:read", user=ada)
    make.lapsed(title='\\N\t"Größe"\n😀', aliases=("manual",))
    reviews.review("handbook", "still_current", actor=ada.acting())
    apply_policy("states.draft = 0.6", actor=OPERATOR)
    signing.Tree(head().length).checkpoint()

    typed("attest backup attest.backup")
    return tmp_path / "attest.backup"


def empty_database():
    call_command("flush", interactive=False, verbosity=0)


def read_all_rows(but=()):
    all_rows = {}
    for model in schema.list_tables(apps).values():
        if model.__name__ not in but:
            all_rows[model] = list(model._base_manager.order_by("pk").values())
    return all_rows


def read_manifest(path):
    return json.loads(members(path.read_bytes())["manifest.json"])


def test_a_restore_brings_back_every_row_and_skips_the_revisions_that_may_have_been_used(backup):
    rows_before = read_all_rows(but=CHANGED_BY_A_RESTORE)
    head_before = head()
    assert backup.stat().st_mode & 0o777 == 0o600
    empty_database()
    assert exported("register", "html")
    assert not rows("register")

    assert typed("attest restore attest.backup").stderr == ""

    assert read_all_rows(but=CHANGED_BY_A_RESTORE) == rows_before
    assert head().length == head_before.length
    assert head().revision == pytest.approx(time.time() * 1000, abs=600_000)
    assert Commit.objects.filter(revision__in=[head_before.revision, head().revision]).count() == 2
    assert not guards.find_missing(connection)
    reviews.review("manual", "needs_changes", actor=make.admin().acting())


def test_an_old_backup_that_is_restored_fails_against_a_later_checkpoint(backup, tmp_path):
    log(3)
    (tmp_path / "checkpoint").write_text(str(signing.Tree(head().length).checkpoint()))
    empty_database()
    restoring.restore(backup)

    # First while the log is shorter than the checkpoint, then once it is longer.
    for _ in range(2):
        (tmp_path / "bundle").write_bytes(exported(format="bundle"))
        assert "an old backup was restored" in attest("verify", "bundle", "--checkpoint", "checkpoint", status=1).output
        log(5)


def test_a_database_that_holds_data_is_left_alone(backup):
    before = read_all_rows()
    assert "already holds data" in attest("restore", backup, status=1).stderr
    assert read_all_rows() == before

    empty_database()
    log(1)
    assert "already holds data" in attest("restore", backup, status=1).stderr


def test_a_backup_says_how_much_it_holds(backup):
    assert f"1 document and {head().length} events" in attest("backup", "new").stderr


def test_an_empty_database_never_replaces_a_backup(backup):
    before = backup.read_bytes()
    empty_database()
    assert "0 documents and 0 events" in attest("backup", "new").stderr

    exported("register")
    assert "ATTEST_DATA_DIR" in attest("backup", backup, status=1).stderr
    assert backup.read_bytes() == before


def test_a_backup_of_an_earlier_schema_is_migrated():
    released = EARLIER / "0.1.0"
    assert len(read_manifest(released / "backup.zip")["migrations"]) < len(schema.list_known_migrations())

    assert "ATTEST_SECRET_KEY is not the one" in attest("restore", released / "backup.zip").stderr

    assert schema.check_version() is schema.State.CURRENT
    released_rows = [json.loads(line) for line in (released / "register.jsonl").read_bytes().splitlines()]
    assert [row["id"] for row in rows("register")] == [row["id"] for row in released_rows]
    assert exported(format="bundle")
    assert not guards.find_missing(connection)


def test_a_backup_that_cannot_be_loaded_whole_loads_nothing(backup):
    whole = backup.read_bytes()
    contents = members(whole)
    manifest = read_manifest(backup)
    migrations = manifest["migrations"]
    empty_database()
    before = read_all_rows()

    def with_manifest(**changes):
        return zipped(contents | {"manifest.json": json.dumps(manifest | changes)})

    bad_backups = {
        "not a zip": whole[:-100],
        "not an attest-backup": with_manifest(format="attest-bundle"),
        "format version 2": with_manifest(version=2),
        "a later Attest": with_manifest(migrations=[*migrations, ["history", "0099"]]),
        "has gaps": with_manifest(migrations=[key for key in migrations if key != ["history", "0001_initial"]]),
        "has 0 rows, not 1": zipped(contents | {"accounts_person.jsonl": b""}),
        "a reference": zipped(contents | {"accounts_team_members.jsonl": b"[1, 99, 99]\n"}),
    }
    for message, content in bad_backups.items():
        backup.write_bytes(content)
        assert message in attest("restore", backup, status=1).stderr

    assert read_all_rows() == before
    assert not guards.find_missing(connection)


def test_no_damage_crashes_the_reader_or_leaves_rows_behind(backup, monkeypatch):
    whole = backup.read_bytes()
    contents = members(whole)
    call_command("flush", interactive=False, verbosity=0, inhibit_post_migrate=True)

    def stop():
        raise Refused("Loaded.")

    # Each try would spend its time on building the schema, which the tests above cover.
    monkeypatch.setattr(restoring, "_rebuild_schema", lambda migrations: schema.list_tables(apps))
    monkeypatch.setattr(schema, "migrate", stop)

    def with_damage_in(name):
        return damaged(contents[name]).map(lambda content: zipped(contents | {name: content}))

    names = [name for name in contents if contents[name] and not name.startswith(("auth", "django"))]

    @settings(max_examples=100)
    @given(st.one_of(damaged(whole), *map(with_damage_in, names)))
    def check_is_refused(content):
        backup.write_bytes(content)
        with pytest.raises(Refused):
            restoring.restore(backup)

    check_is_refused()
    assert not any(read_all_rows().values())


def test_a_backup_is_of_one_moment_and_holds_up_no_write(backup):
    def write():
        log(1)
        connection.close()

    length = head().length
    chunks = []
    with ThreadPoolExecutor(1) as other_thread, saving.open_snapshot() as snapshot:
        for chunk in saving.stream_backup(snapshot):
            chunks.append(chunk)
            other_thread.submit(write).result(20)

    contents = members(b"".join(chunks))
    assert contents["history_event.jsonl"] == members(backup.read_bytes())["history_event.jsonl"]
    assert json.loads(contents["history_counter.jsonl"])[-1] == length < head().length


def test_a_backup_that_would_not_restore_is_not_written(backup, monkeypatch):
    monkeypatch.setattr(saving, "MAX_LINE", 100)
    assert "no restore would take" in attest("backup", "new", status=1).stderr
    assert list(backup.parent.iterdir()) == [backup]


def test_what_is_left_out_are_real_models_that_nothing_in_a_backup_refers_to():
    schemas = [schema.list_tables(apps)]
    for folder in EARLIER.iterdir():
        migrations = read_manifest(folder / "backup.zip")["migrations"]
        schemas.append(schema.load_tables([tuple(key) for key in migrations]))

    labels = set()
    for tables in schemas:
        left_out = {model for model in tables.values() if model._meta.label in saving.LEFT_OUT}
        labels.update(model._meta.label for model in left_out)
        for model in set(tables.values()) - left_out:
            assert not left_out & {field.related_model for field in model._meta.fields}, model

    assert labels == saving.LEFT_OUT


@pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite is a file")
def test_a_backup_never_overwrites_the_database():
    log(1)
    assert "the database itself" in attest("backup", connection.settings_dict["NAME"], status=1).stderr
