"""Short ways to set a scene."""

from datetime import timedelta

from django.test import Client
from django.utils import timezone

from attest.accounts.actions import tokens
from attest.accounts.models import Person, Team
from attest.documents import register
from attest.documents.document import Document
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
        register.save(write, given, register.load([one.id for one in given]))


def document(id="handbook", **fields):
    documents(Document(id=id, **fields))
    return register.get(id)


def lapsed(id="handbook", owner="ada@example.org", **fields):
    return document(id, **{"owner": owner, "approval_state": "approved", "reviewed_at": ago(400)} | fields)


def signed_in(who):
    client = Client()
    client.force_login(who)
    return client


def api(*scopes, user=None):
    secret = tokens.create("test", scopes, user, actor=OPERATOR)
    return Client(headers={"Authorization": f"Bearer {secret}"})
