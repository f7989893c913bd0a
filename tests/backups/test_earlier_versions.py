"""Backups and bundles that earlier versions wrote still open, whole.

`record.py` shows how each folder in `earlier/` was made, and adds one for today's version. A folder is never written
again: if a test here fails, mend the product, and add a migration instead of editing one. The signing keys and hashes
in these files are those of throwaway installations.
"""

import json
from datetime import date

import pytest
from django.apps import apps

from attest.core import schema
from tests import make
from tests.backups.record import AS_OF, EARLIER
from tests.evidence import attest, exported, members, rows

pytestmark = pytest.mark.parametrize("folder", sorted(EARLIER.iterdir()), ids=lambda path: path.name)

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


def test_its_bundles_verify(folder):
    against_first = ["--checkpoint", folder / "first.zip", "--key", folder / "first.zip"]
    assert "It is complete" in attest("verify", folder / "bundle.zip", *against_first).output
    assert "It is an extract" in attest("verify", folder / "extract.zip", *against_first).output


@pytest.mark.django_db(transaction=True)
def test_its_backup_restores_whole(folder, tmp_path):
    assert "fails its check" not in attest("restore", folder / "backup.zip").stderr

    check_no_rows_are_lost(folder)
    check_history_goes_on(folder, tmp_path)
    check_register_is_the_same(folder)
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


def check_register_is_the_same(folder):
    earlier_rows = [json.loads(line) for line in (folder / "register.jsonl").read_bytes().splitlines()]
    present_rows = rows("register", as_of=date.fromisoformat(AS_OF))
    for earlier, present in zip(earlier_rows, present_rows, strict=True):
        assert earlier.items() <= present.items()


def check_factors_replay(folder):
    earlier = json.loads((folder / "factors.json").read_bytes())
    request = {"ids": list(earlier["factors"]), "as_of": AS_OF, "revision": earlier["revision"]}
    present = make.api("factors:read").post("/api/v1/factors", request, "application/json").json()
    assert present["factors"] == earlier["factors"]
