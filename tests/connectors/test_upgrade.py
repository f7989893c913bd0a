"""Connections, runs and remembered state that version 0.1.0 stored."""

import json
from datetime import timedelta

import msgspec
import pytest
from django.db import connection
from django.utils import timezone

from attest.backups import restoring
from attest.connectors.confluence.base import SiteState
from attest.connectors.kinds.git import RepositoryState
from attest.connectors.kinds.sharepoint import LibraryState
from attest.core import schema
from attest.core.encryption import encrypt
from attest.imports.models import Source, SourceRun
from tests import make
from tests.backups.record import EARLIER
from tests.connectors.steps import sync_on_schedule
from tests.connectors.tenants import SECRET
from tests.evidence import members

ITEM = {
    "title": "Home",
    "parent": "100",
    "space": "ENG",
    "version": "1",
    "updated_at": "2025-03-01T12:00:00Z",
    "archived": True,
    "owner": "a1",
    "links": ["/spaces/ENG/pages/101/Home", "/x/t101"],
}
ITEMS = {"100": {"title": "Runbooks", "folder": True}, "101": ITEM}
SITE = {
    "listed_at": "2025-03-02T12:00:00Z",
    "web": "https://wiki.example.org",
    "spaces": {"ENG": False},
    "items": ITEMS,
    "addresses": {"a1": "ada@example.org"},
}
LIBRARY = {
    "place": {"id": "d1", "webUrl": "https://example.sharepoint.com/Documents", "name": "Documents"},
    "delta": "https://graph.microsoft.com/v1.0/drives/d1/root/delta?token=7",
    "items": ITEMS,
}


@pytest.mark.parametrize(
    ("state_type", "stored"),
    [
        (SiteState, SITE),
        (dict[str, LibraryState], {"d1": LIBRARY}),
        (RepositoryState, {"commit": "6f1ed002", "known_hosts": "git.example.org ssh-ed25519 AAAA\n"}),
    ],
)
def test_remembered_state_keeps_its_format(state_type, stored):
    state = msgspec.json.decode(json.dumps(stored), type=state_type)
    assert json.loads(msgspec.json.encode(state)) == stored


def build_released_tables():
    manifest = json.loads(members((EARLIER / "0.1.0" / "backup.zip").read_bytes())["manifest.json"])
    return restoring._rebuild_schema({tuple(migration) for migration in manifest["migrations"]})


@pytest.mark.django_db(transaction=True)
def test_connections_and_runs_move_to_their_sources(data_center):
    synced_at = timezone.now() - timedelta(minutes=30)
    due_at = synced_at + timedelta(days=1)
    state = {"listed_at": synced_at.isoformat(), "web": data_center.web, "spaces": {"ENG": False}}

    with schema.changing_schema():
        tables = build_released_tables()
        tables["documents_source"].objects.create(name="wiki", location=data_center.web)
        tables["documents_source"].objects.create(name="register.csv")
        wiki = tables["sources_connection"].objects.create(
            name="wiki",
            **data_center.settings,
            parts="ENG",
            schedule=1440,
            sealed_secret=encrypt(SECRET),
            due_at=due_at,
            thorough=False,
            synced_at=synced_at,
            error="Down.",
        )
        tables["sources_memory"].objects.create(connection=wiki, text=json.dumps(state))
        old_runs = tables["sources_run"].objects
        old_runs.create(source="wiki", at=synced_at, by="Ada", result="5 added", problems=["Odd."], problem_count=9)
        old_runs.create(source="reviews.csv", by="Bo", result="2 reviews")
        old_runs.create(source="wiki", by="Attest", error="Down.")
        expected_runs = list(old_runs.order_by("pk").values_list())
        connection.check_constraints()
        schema.migrate()

    source = Source.objects.connected().get()
    assert (source.name, source.kind, source.schedule) == ("wiki", "confluence_data_center", 1440)
    assert source.settings == {"url": data_center.web, "parts": "ENG"}
    assert (source.due_at, source.synced_at, source.last_error) == (due_at, synced_at, "Down.")
    locations = dict(Source.objects.values_list("name", "location"))
    assert locations == {"wiki": data_center.web, "register.csv": "", "reviews.csv": None}

    columns = ("pk", "source__name", "at", "by", "result", "error", "problems", "problem_count")
    assert list(SourceRun.objects.order_by("pk").values_list(*columns)) == expected_runs

    # The secret opens, and the run goes on from what was remembered: it asks only for recent changes.
    data_center.put(106, title="New")
    assert sync_on_schedule().result.startswith("1 added")
    assert "Save and sync" in make.signed_in(make.admin()).get("/sources/connect?name=wiki").text
