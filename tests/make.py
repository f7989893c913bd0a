"""Short ways to set a scene."""

from datetime import timedelta

from django.test import Client
from django.utils import timezone
from msgspec.structs import replace

from attest.accounts.actions import tokens
from attest.accounts.models import Person, Team
from attest.documents import lookup, permissions, policies, queue, storage
from attest.documents.models import Document, Usage
from attest.documents.review_log import record_review, save_review_rows
from attest.documents.state import DocumentState
from attest.history.events import OPERATOR
from attest.history.log import writing


def ago(days):
    return timezone.now() - timedelta(days)


def person(email="ada@example.org", role="member", **fields):
    return Person.objects.create(email=email, role=role, **fields)


def admin(email="root@example.org"):
    return person(email, "admin")


def team(name, *members, lead=None):
    made = Team.objects.create(name=name, lead=lead)
    made.members.set(members)
    return made


def documents(*given):
    """Stores documents as they are, with a revision and no event."""
    with writing(OPERATOR) as write:
        storage.save(write, given, storage.load([one.id for one in given]))


def document(id="handbook", **fields):
    documents(DocumentState(id=id, **fields))
    return stored(id)


def stored(key):
    """The state of the document with this key, as the tables hold it."""
    return storage.state_of(permissions.get_document(key, Document.objects.all()))


def find(key):
    found = lookup.find_document(key)
    return found and storage.state_of(found)


def everything():
    return storage.states_of(Document.objects.order_by("public_id"))


def usage(counts):
    pks = Document.objects.primary_keys()
    Usage.objects.bulk_create(Usage(document_id=pks[key], count=count) for key, count in counts.items())


def usage_counts():
    return dict(Usage.objects.values_list("document__public_id", "count"))


def lapsed(id="handbook", owner="ada@example.org", **fields):
    return document(id, **{"owner": owner, "approval_state": "approved", "reviewed_at": ago(400)} | fields)


def imported(id="handbook", **fields):
    """As `lapsed`, but from a table and with its review on record, which the reports of the past go by."""
    defaults = {"owner": "ada@example.org", "approval_state": "approved", "reviewed_at": ago(400), "source": "table"}
    state = storage.derive(DocumentState(id=id, **defaults | fields), policies.current())
    with writing(replace(OPERATOR, via="import")) as write:
        state = record_review(write, replace(state, reviewed_at=None), state, "still_current", policies.current())
        storage.save(write, [state], {})
        save_review_rows(write)
    return stored(id)


def signed_in(who):
    client = Client()
    client.force_login(who)
    return client


def whole_queue(documents, today):
    return queue.build_items(queue.order_by_importance(queue.queued_documents(documents, today), today), today)


def api(*scopes, user=None):
    secret = tokens.create("test", scopes, user, actor=OPERATOR)
    return Client(headers={"Authorization": f"Bearer {secret}"})
