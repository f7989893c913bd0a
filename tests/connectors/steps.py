"""What these tests do again and again. Their source is called `wiki`."""

from django.utils import timezone

from attest.connectors import actions, syncing
from attest.history.events import OPERATOR, SYSTEM
from attest.imports.models import Connection
from tests import make
from tests.connectors.tenants import SECRET


def connect(server, secret=SECRET, **settings):
    actions.save(Connection(name="wiki", **server.settings | settings), secret, actor=OPERATOR)


def sync():
    return syncing.sync_one("wiki", OPERATOR, asked=True)


def synced(server, **settings):
    connect(server, **settings)
    run = sync()
    assert (run.error, run.problems) == ("", [])
    server.requests.clear()


def sync_on_schedule():
    Connection.objects.update(due_at=timezone.now())
    return syncing.sync_one("wiki", SYSTEM)


def documents():
    return {one.id.removeprefix("wiki/"): one for one in make.everything()}
