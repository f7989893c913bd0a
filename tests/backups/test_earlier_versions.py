"""Backups and bundles that earlier versions wrote still open, whole.

`record.py` shows how each folder in `earlier/` was made, and adds one for today's version. A folder is never written
again: if a test here fails, mend the product, and add a migration instead of editing one. The signing keys and hashes
in these files are those of throwaway installations.
"""

import json
from datetime import date

import pytest
from django.apps import apps

from attest.backups import saving
from tests import make
from tests.backups.record import AS_OF, EARLIER
from tests.evidence import attest, exported, members, rows

pytestmark = pytest.mark.parametrize("folder", sorted(EARLIER.iterdir()), ids=lambda path: path.name)


def test_its_bundles_verify(folder):
    held_to_first = "--checkpoint", folder / "first.zip", "--key", folder / "first.zip"
    assert "It is complete" in attest("verify", folder / "bundle.zip", *held_to_first).output
    assert "It is an extract" in attest("verify", folder / "extract.zip", *held_to_first).output


@pytest.mark.django_db(transaction=True)
def test_its_backup_restores_whole(folder, tmp_path):
    assert "fails its check" not in attest("restore", folder / "backup.zip").stderr
    tables = json.loads(members((folder / "backup.zip").read_bytes())["manifest.json"])["tables"]
    for name, model in saving.models(apps).items():
        assert name not in tables or model._base_manager.count() >= tables[name]["rows"], name

    assert exported().startswith(members((folder / "bundle.zip").read_bytes())["events.jsonl"])
    (tmp_path / "now.zip").write_bytes(exported(format="bundle"))
    attest("verify", tmp_path / "now.zip", "--checkpoint", folder / "bundle.zip")

    register = map(json.loads, (folder / "register.jsonl").read_bytes().splitlines())
    for then, now in zip(register, rows("register", as_of=date.fromisoformat(AS_OF)), strict=True):
        assert then.items() <= now.items()

    then = json.loads((folder / "factors.json").read_bytes())
    asked = {"ids": list(then["factors"]), "as_of": AS_OF, "revision": then["revision"]}
    assert (
        make.api("factors:read").post("/api/v1/factors", asked, "application/json").json()["factors"] == then["factors"]
    )
