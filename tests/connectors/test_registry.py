"""A connector is one file. `toy/notice_board.py` is one that the product knows nothing of."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from django.core.exceptions import ImproperlyConfigured

from attest.connectors import kinds, registry, tasks
from attest.connectors.checking import check_source
from attest.history.models import LogEntry
from attest.imports.models import Source
from tests import make
from tests.connectors.steps import documents, sync
from tests.connectors.tenants import SECRET, Tenant
from tests.services import ROOT

TOY = Path(__file__).parent / "toy" / "notice_board.py"


class NoticeBoard(Tenant):
    def admits(self, request):
        return request.headers["Authorization"] == f"Bearer {SECRET}"

    def answer(self, request):
        if request.route == "/boards/canteen":
            return [{"id": "1", "title": "Opening hours"}, {"id": "2", "title": "Allergens"}]
        return None


@pytest.fixture
def board(monkeypatch):
    """A server for the toy connector, whose file counts as one of those in `kinds`."""
    registry.list_connectors()
    monkeypatch.setattr(registry, "_connectors", dict(registry._connectors))
    monkeypatch.setattr(kinds, "__path__", [*kinds.__path__, str(TOY.parent)])
    registry._import_kinds.cache_clear()
    with NoticeBoard() as server:
        yield server
    sys.modules.pop(f"{kinds.__name__}.{TOY.stem}", None)


def submit(admin, server, query="kind=notice_board", **fields):
    entered = {"name": "wiki", "url": server.origin, "secret": SECRET, "board": "canteen", "schedule": 60}
    return admin.post(f"/sources/connect?{query}", entered | fields, follow=True).text


def test_a_connector_in_one_file_is_offered_connected_listed_and_synced(admin, board):
    assert '?kind=notice_board">Notice board' in admin.get("/sources").text
    form = admin.get("/sources/connect?kind=notice_board").text
    assert re.findall(r'<label for="id_(\w+)"', form) == ["name", "url", "secret", "board", "default_owner", "schedule"]
    assert "The board whose notices come in." in form

    make.person("ada@example.org")
    assert "Waiting" in submit(admin, board, default_owner="Ada@example.org")
    tasks.sync_due_sources()

    for path in ("/sources", "/sources/source?name=wiki"):
        assert all(words in admin.get(path).text for words in ("Notice board", "Synced", "2 added"))
    assert (documents()["2"].title, documents()["2"].owner) == ("Allergens", "ada@example.org")


def test_its_own_settings_are_changed_and_logged(admin, board):
    submit(admin, board)
    assert 'value="canteen"' in admin.get("/sources/connect?name=wiki").text
    submit(admin, board, "name=wiki", board="garage", secret="")

    (changed,) = LogEntry.objects.filter(kind="source_changed").events()
    assert (changed.before, changed.after) == ({"board": "canteen"}, {"board": "garage"})
    assert "404 Not Found for /boards/garage" in sync().error


def test_it_has_the_rules_for_addresses_and_secrets_without_asking(admin, board, settings):
    assert "such as https://notices.example.org" in submit(admin, board, url="notices")
    assert "Enter this." in submit(admin, board, secret="")
    settings.PRIVATE_HOSTS = []
    assert "ATTEST_PRIVATE_HOSTS" in submit(admin, board)


def test_it_needs_no_check(admin, board):
    submit(admin, board)
    assert check_source(Source.objects.get()) is False
    assert not board.requests


def test_a_source_whose_connector_is_gone_fails_clearly_and_can_be_removed(admin, board):
    submit(admin, board)
    del registry._connectors["notice_board"]

    assert "no connector of the kind 'notice_board'" in sync().error
    assert "notice_board" in admin.get("/sources").text
    assert "is removed" in admin.post("/sources/remove?name=wiki", follow=True).text


def test_connectors_are_offered_in_a_fixed_order():
    offered = [connector.kind for connector in registry.list_connectors()]
    assert offered[0] == "git"
    assert offered[1:] == sorted(offered[1:], key=registry.get_label)


def test_two_connectors_cannot_share_a_kind():
    with pytest.raises(ImproperlyConfigured, match="'git'"):
        registry.register(registry.get_connector("git"))


def test_the_docs_show_the_connector_that_is_tested():
    assert TOY.read_text() in (ROOT / "docs/reference/connectors.md").read_text()


def test_an_import_loads_no_connector(tmp_path):
    table = tmp_path / "register.csv"
    table.write_text("id\nvpn\n")
    program = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from attest.cli import main; main()"
    command = [sys.executable, "-c", program, "import", table]
    environment = {"ATTEST_DATA_DIR": str(tmp_path / "data")}

    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, check=True)

    assert "attest.imports.commands" in done.stdout
    assert "attest.connectors." not in done.stdout
