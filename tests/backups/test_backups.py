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
from attest.core.errors import Refused
from attest.documents import reviews
from attest.documents.policy_changes import apply_policy
from attest.history import guards, signing
from attest.history.events import OPERATOR
from attest.history.log import head
from attest.history.models import Commit
from tests import make
from tests.evidence import attest, damaged, exported, log, members, rows, typed, zipped

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def backup(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make.team("#ops", ada := make.person())
    make.api("factors:read", user=ada)
    make.lapsed(title='\\N\t"Größe"\n😀', aliases=("manual",))
    reviews.review("handbook", "still_current", actor=ada.acting())
    apply_policy("states.draft = 0.6", actor=OPERATOR)
    signing.Tree(head().length).checkpoint()
    typed("attest backup attest.backup")
    return tmp_path / "attest.backup"


def empty():
    call_command("flush", interactive=False, verbosity=0)


def everything(*left_out):
    kept = (model for model in saving.models(apps).values() if model.__name__ not in left_out)
    return {model: list(model._base_manager.order_by("pk").values()) for model in kept}


def with_manifest(contents, change):
    manifest = json.loads(contents["manifest.json"])
    change(manifest)
    return contents | {"manifest.json": json.dumps(manifest)}


def test_a_restore_brings_back_every_row_and_skips_the_revisions_that_may_have_been_used(backup):
    before, (revision, length) = everything("Counter", "Commit", "Inspection"), head()
    assert backup.stat().st_mode & 0o777 == 0o600
    empty()
    assert exported("register", "html") and not rows("register")
    assert typed("attest restore attest.backup").stderr == ""
    assert everything("Counter", "Commit", "Inspection") == before
    assert head().length == length and head().revision == pytest.approx(time.time() * 1000, abs=600_000)
    assert Commit.objects.filter(revision__in=[revision, head().revision]).count() == 2
    assert not guards.missing(connection)
    reviews.review("manual", "needs_changes", actor=make.admin().acting())


def test_an_old_backup_that_is_restored_fails_against_a_later_checkpoint(backup, tmp_path):
    log(3)
    (tmp_path / "kept").write_text(str(signing.Tree(head().length).checkpoint()))
    empty()
    restoring.restore(backup)
    for _ in range(2):
        (tmp_path / "bundle").write_bytes(exported(format="bundle"))
        assert "an old backup was restored" in attest("verify", "bundle", "--checkpoint", "kept", status=1).output
        log(5)


def test_a_database_that_holds_data_is_left_alone(backup):
    before = everything()
    assert "already holds data" in attest("restore", backup, status=1).stderr
    assert everything() == before
    empty()
    log(1)
    assert "already holds data" in attest("restore", backup, status=1).stderr


def test_an_empty_database_never_replaces_a_backup(backup):
    before = backup.read_bytes()
    empty()
    assert "0 documents and 0 events" in attest("backup", "new").stderr
    exported("register")
    assert "ATTEST_DATA_DIR" in attest("backup", backup, status=1).stderr
    assert backup.read_bytes() == before


def test_a_backup_of_an_earlier_schema_is_migrated(backup):
    newer = [f"history_{name}.jsonl" for name in ("inspection", "issued", "signingkey")]

    def earlier(manifest):
        manifest["migrations"].remove(["history", "0003_proofs"])
        manifest["migrations"].remove(["history", "0004_log_entry"])
        manifest["tables"] = {name: table for name, table in manifest["tables"].items() if name not in newer}
        manifest["secret_key_id"] = "another"

    contents, register = with_manifest(members(backup.read_bytes()), earlier), rows("register")
    backup.write_bytes(zipped({name: content for name, content in contents.items() if name not in newer}))
    empty()
    assert "ATTEST_SECRET_KEY is not the one" in attest("restore", backup).stderr
    assert rows("register") == register and exported(format="bundle")


def test_a_backup_that_cannot_be_loaded_whole_loads_nothing(backup):
    contents = members(whole := backup.read_bytes())
    empty()
    before = everything()
    for named, content in {
        "not a zip": whole[:-100],
        "not an attest-backup": zipped(with_manifest(contents, lambda one: one.update(format="attest-bundle"))),
        "format version 2": zipped(with_manifest(contents, lambda one: one.update(version=2))),
        "a later Attest": zipped(with_manifest(contents, lambda one: one["migrations"].append(["history", "0099"]))),
        "has gaps": zipped(with_manifest(contents, lambda one: one["migrations"].remove(["history", "0001_initial"]))),
        "has 0 rows, not 1": zipped(contents | {"documents_entry.jsonl": b""}),
        "a reference": zipped(contents | {"accounts_team_members.jsonl": b"[1, 99, 99]\n"}),
    }.items():
        backup.write_bytes(content)
        assert named in attest("restore", backup, status=1).stderr
    assert everything() == before and not guards.missing(connection)


def test_no_damage_crashes_the_reader_or_leaves_rows_behind(backup, monkeypatch):
    contents = members(whole := backup.read_bytes())
    empty()

    def stop():
        raise Refused("Loaded.")

    # Each try would spend its time on building the schema, which the tests above cover.
    monkeypatch.setattr(restoring, "_schema_as_of", lambda manifest: saving.models(apps))
    monkeypatch.setattr(restoring, "_migrate_on", stop)
    names = [name for name in contents if contents[name] and not name.startswith(("auth", "django"))]
    call_command("flush", interactive=False, verbosity=0, inhibit_post_migrate=True)
    inside = [damaged(contents[name]).map(lambda new, name=name: zipped(contents | {name: new})) for name in names]

    @settings(max_examples=100)
    @given(st.one_of(damaged(whole), *inside))
    def holds(content):
        backup.write_bytes(content)
        with pytest.raises(Refused):
            restoring.restore(backup)

    holds()
    assert not any(everything().values())


def test_a_backup_is_of_one_moment_and_holds_up_no_write(backup):
    def write():
        log(1)
        connection.close()

    length, chunks = head().length, []
    with ThreadPoolExecutor(1) as other:
        for chunk in saving.snapshot():
            chunks.append(chunk)
            other.submit(write).result(20)
    contents = members(b"".join(chunks))
    assert contents["history_event.jsonl"] == members(backup.read_bytes())["history_event.jsonl"]
    assert json.loads(contents["history_counter.jsonl"])[-1] == length < head().length


def test_a_backup_that_would_not_restore_is_not_written(backup, monkeypatch):
    monkeypatch.setattr(saving, "MAX_LINE", 100)
    assert "no restore would take" in attest("backup", "new", status=1).stderr
    assert list(backup.parent.iterdir()) == [backup]


def test_what_is_left_out_are_real_models_that_nothing_in_a_backup_refers_to():
    left_out = {apps.get_model(label) for label in saving.LEFT_OUT}
    assert {model._meta.label for model in left_out} == saving.LEFT_OUT
    kept = set(saving.models(apps).values()) - left_out
    assert not {field.related_model for model in kept for field in model._meta.fields} & left_out


@pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite is a file")
def test_a_backup_never_overwrites_the_database():
    log(1)
    assert "the database itself" in attest("backup", connection.settings_dict["NAME"], status=1).stderr
