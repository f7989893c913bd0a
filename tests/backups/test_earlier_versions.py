"""Databases, backups, bundles and packs that earlier versions wrote still open, whole.

`record.py` shows how each folder in `earlier/` was made, and adds one for today's version. A folder is never written
again: if a test here fails, mend the product, and add a migration instead of editing one. The signing keys and hashes
in these files are those of throwaway installations.
"""

import json
import lzma
from datetime import date

import pytest
from django.apps import apps

from attest.core import schema
from tests import make
from tests.backups.record import AS_OF, EARLIER, SECRET_KEY
from tests.evidence import attest, exported, members, rows
from tests.services import Site


def versions_with(name):
    """Version 0.1.0 had no pack, and tests/upgrade makes its databases with its own code."""
    folders = sorted(path.parent for path in EARLIER.glob(f"*/{name}"))
    assert folders
    return pytest.mark.parametrize("folder", folders, ids=lambda path: path.name)


# For each released table that is gone, the tables that hold its rows.
SUCCESSORS = {
    "reminders_sweep": ["background_heartbeat"],
    "documents_entry": ["documents_document"],
    "documents_link": ["documents_documentkey", "documents_delegation", "documents_succession", "documents_formerkey"],
    "documents_claim": ["sources_sourcerecord"],
    "documents_source": ["sources_source"],
    "sources_connection": ["sources_source"],
    "reminders_question": ["reminders_reviewrequest"],
    "sources_match": ["sources_ownermatch"],
    "sources_run": ["sources_sourcerun"],
    "tuning_trial": ["tuning_liveshadow"],
}


@versions_with("bundle.zip")
def test_its_bundles_verify(folder):
    against_first = ["--checkpoint", folder / "first.zip", "--key", folder / "first.zip"]
    assert "It is complete" in attest("verify", folder / "bundle.zip", *against_first).output
    assert "It is an extract" in attest("verify", folder / "extract.zip", *against_first).output


@versions_with("pack.zip")
def test_its_pack_verifies(folder):
    assert "The pack holds" in attest("verify", folder / "pack.zip", "--checkpoint", folder / "first.zip").output


@pytest.mark.slow
@versions_with("attest.sqlite3.xz")
def test_its_database_opens_whole(folder, tmp_path):
    with Site(tmp_path, ATTEST_SECRET_KEY=SECRET_KEY) as site:
        (tmp_path / "data").mkdir()
        (tmp_path / "data/attest.sqlite3").write_bytes(lzma.decompress((folder / "attest.sqlite3.xz").read_bytes()))
        site.run("migrate")
        site.run("export", "history", "--output", tmp_path / "now.zip")
        site.run("export", "register", "--as-of", AS_OF, "--output", tmp_path / "register.jsonl")

    assert "It is complete" in attest("verify", tmp_path / "now.zip", "--checkpoint", folder / "bundle.zip").output
    check_register_is_the_same(folder, read_rows(tmp_path / "register.jsonl"))


@versions_with("backup.zip")
@pytest.mark.django_db(transaction=True)
def test_its_backup_restores_whole(folder, tmp_path, settings):
    settings.SECRET_KEY = SECRET_KEY
    assert "fails its check" not in attest("restore", folder / "backup.zip").stderr

    check_no_rows_are_lost(folder)
    check_history_goes_on(folder, tmp_path)
    check_register_is_the_same(folder, rows("register", as_of=date.fromisoformat(AS_OF)))
    check_factors_replay(folder)


def check_no_rows_are_lost(folder):
    manifest = json.loads(members((folder / "backup.zip").read_bytes())["manifest.json"])
    models = schema.list_tables(apps)

    for member, table in manifest["tables"].items():
        name = member.removesuffix(".jsonl")
        successors = SUCCESSORS.get(name, [name])
        assert models.keys() >= set(successors), f"{name} is gone: say in SUCCESSORS where its rows went"
        assert sum(models[successor]._base_manager.count() for successor in successors) >= table["rows"], name


def check_history_goes_on(folder, tmp_path):
    earlier_events = members((folder / "bundle.zip").read_bytes())["events.jsonl"]
    assert exported().startswith(earlier_events)

    (tmp_path / "now.zip").write_bytes(exported(format="bundle"))
    attest("verify", tmp_path / "now.zip", "--checkpoint", folder / "bundle.zip")


def read_rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def check_register_is_the_same(folder, present_rows):
    for earlier, present in zip(read_rows(folder / "register.jsonl"), present_rows, strict=True):
        assert earlier.items() <= present.items()


def check_factors_replay(folder):
    earlier = json.loads((folder / "factors.json").read_bytes())
    request = {"ids": list(earlier["factors"]), "as_of": AS_OF, "revision": earlier["revision"]}
    present = make.api("factors:read").post("/api/v1/factors", request, "application/json").json()
    assert present["factors"] == earlier["factors"]
