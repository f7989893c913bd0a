"""Rows that name documents by their ids become rows that point at them."""

from datetime import date
from importlib import import_module

import pytest
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from attest.documents.actions import reviews
from attest.history.events import OPERATOR
from attest.notifications import links
from attest.notifications.models import DigestItem, Message, ReviewRequest
from tests import make
from tests.notifications.scenes import ADA, BOB

pytestmark = pytest.mark.django_db(transaction=True)
relations = import_module("attest.notifications.migrations.0002_relations")
ASKED_ON = date(2026, 3, 4)


@pytest.fixture
def old_state(monkeypatch):
    """Puts this app's tables back as they were before the migration."""
    monkeypatch.setattr(relations, "BATCH", 2)
    loader = MigrationLoader(None)
    state = loader.project_state(("reminders", "0002_relations"), at_end=False)
    with connection.schema_editor() as editor:
        for model in (DigestItem, ReviewRequest, Message):
            editor.delete_model(model)
    with connection.schema_editor() as editor:
        for name in ("Message", "Question"):
            editor.create_model(state.apps.get_model("reminders", name))
    return state


def migrate(state):
    with connection.schema_editor() as editor:
        relations.Migration("0002_relations", "reminders").apply(state, editor)


def test_open_questions_keep_their_date_and_answered_ones_are_closed(old_state):
    make.lapsed("plain")
    make.lapsed("ownerless", "")
    make.lapsed("snoozed", "the platform team", snoozed_until=date(2026, 1, 2))
    make.lapsed("handed on", BOB)
    make.lapsed("reviewed")
    receipt = reviews.review("reviewed", "still_current", actor=OPERATOR)
    open_marks = {
        "plain": f"None None {ADA}",
        "ownerless": "None None ",
        "snoozed": "None 2026-01-02 the platform team",
        "reviewed": f"{receipt.event} None {ADA}",
    }
    closed_marks = {"handed on": f"None None {ADA}", "deleted": f"None None {ADA}"}
    for public_id, mark in (open_marks | closed_marks).items():
        old_state.apps.get_model("reminders", "Question").objects.create(
            document=public_id, mark=mark, asked_on=ASKED_ON
        )

    migrate(old_state)

    dates = dict(ReviewRequest.objects.unanswered().values_list("document__public_id", "asked_on"))
    assert dates == dict.fromkeys(open_marks, ASKED_ON)
    assert ReviewRequest.objects.count() == len(open_marks)


def test_links_already_sent_reach_the_same_documents_in_the_same_order(old_state):
    for public_id in "abc":
        make.lapsed(public_id)
    old_messages = old_state.apps.get_model("reminders", "Message").objects
    urls = []
    for public_ids in (["c", "deleted", "a", "b"], [], ["b"]):
        digest = old_messages.create(kind="digest", to=ADA, route="email", state="sent", documents=public_ids)
        urls.append(links.build_url(digest))

    migrate(old_state)

    reached = []
    for url in urls:
        digest = links.get_digest(url.partition("key=")[2])
        reached.append([document.public_id for document in links.list_documents(digest)])
    assert reached == [["c", "a", "b"], [], ["b"]]
