import re
from datetime import timedelta
from itertools import product

import pytest

from attest.core.clock import clock
from attest.documents.models import Document
from attest.documents.models.documents import BASE_STATUSES
from attest.documents.queue import pressing_documents
from attest.documents.state import DocumentState
from scoring.facts import DUE_SOON_DAYS
from tests import make
from tests.documents.scenes import ADA, confirm, edit

pytestmark = pytest.mark.django_db


def ids(items):
    return [item.document.public_id for item in items]


def test_every_document_in_the_queue_has_a_reason_for_every_mix_of_its_fields():
    now = clock()

    def days(*offsets):
        return [None, *(now.today + timedelta(offset) for offset in offsets)]

    choices = {
        "base_status": BASE_STATUSES,
        "due_on": days(-1, DUE_SOON_DAYS, DUE_SOON_DAYS + 1),
        "flagged": [False, True],
        "gone": [False, True],
        "reviewed_share": [1, 0.5, None],
    }
    documents = []
    for number, values in enumerate(product(*choices.values())):
        fields = dict(zip(choices, values, strict=True))
        document = Document(public_id=str(number), recorded_at=now.now, reviewed_at=now.now, **fields)
        document.tracked = document.base_status != "untracked"
        document.due_on = document.due_on if document.tracked else None
        document.needs_changes = document.base_status == "needs_changes"
        document.changed_since_review = document.reviewed_share != 1
        documents.append(document)
    Document.objects.bulk_create(documents)

    queued = make.whole_queue(Document.objects.all(), now.today)
    pressing = pressing_documents(Document.objects.all(), now.today)
    assert all(item.reasons for item in queued)
    assert set() < set(pressing.primary_keys()) < set(ids(queued))


def test_what_may_mislead_comes_before_what_is_overdue_however_often_that_is_retrieved():
    make.lapsed("popular", reviewed_at=make.ago(2000))
    make.lapsed("a year overdue", reviewed_at=make.ago(800))
    make.lapsed("just overdue")
    make.lapsed("flagged", reviewed_at=make.ago(1), flagged=True)
    make.lapsed("gone", reviewed_at=make.ago(1), gone=True)
    shares = {"rewritten": 0.1, "a third": 0.67, "unknown": None, "a quarter": 0.76, "one word": 0.99, "links": 1.0}
    for key, share in shares.items():
        confirm(key)
        edit(key, share=share)
    make.usage({"popular": 10**9})

    assert ids(make.whole_queue(Document.objects.all(), clock().today)) == [
        *("rewritten", "unknown", "flagged", "a third", "gone"),
        *("popular", "a year overdue", "a quarter", "just overdue", "one word"),
    ]


@pytest.mark.parametrize(
    ("change", "label"),
    [
        ({"share": 0.88}, "Changed since its review (12% of its words)"),
        ({"share": None}, "Changed since its review"),
        ({"share": 1.0}, "Link targets changed since its review"),
        ({"gone": True}, "No longer in its source"),
    ],
)
def test_each_page_that_gives_a_status_says_that_the_document_has_changed(change, label):
    confirm(review_interval="7 days")
    edit(**change)
    ada = make.signed_in(make.person())
    for path in ("/", "/documents", "/documents/view?id=handbook", "/account/reminders"):
        assert label in ada.get(path).text


def test_the_queue_pages_through_to_its_end_and_an_answer_leads_back_to_its_page():
    keys = [f"page-{number:02}" for number in range(45)]
    make.documents(*(DocumentState(id=key, owner=ADA, reviewed_at=make.ago(400)) for key in keys))
    ada = make.signed_in(make.person())

    seen = []
    queries = [""]
    while queries:
        page = ada.get(f"/{queries[0]}")
        seen += ids(row.item for row in page.context["rows"])
        queries = re.findall(r'href="(\S+)">Next page', page.text)
    assert seen == keys
    assert "41 to 45 of 45" in page.text

    answer = {"document": "page-44", "action": "still_current", "from": "queue"}
    assert ada.post("/documents/act?page=3", answer).url == "/?page=3"
    assert "41 to 44 of 44" in ada.get("/?page=99").text
    assert "1 to 20 of 44" in ada.get("/?page=first").text
