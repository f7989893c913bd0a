from datetime import timedelta
from itertools import product

import pytest

from attest.core.clock import clock
from attest.documents.models import Document
from attest.documents.models.documents import BASE_STATUSES
from attest.documents.queue import list_pressing_items, pressing_documents
from scoring.facts import DUE_SOON_DAYS

pytestmark = pytest.mark.django_db


def test_the_query_finds_the_same_documents_as_the_queue_for_every_mix_of_their_fields():
    now = clock()

    def days(*offsets):
        return [None, *(now.today + timedelta(offset) for offset in offsets)]

    choices = {
        "base_status": BASE_STATUSES,
        "due_on": days(-1, 0, DUE_SOON_DAYS, DUE_SOON_DAYS + 1),
        "first_review_on": days(0, 1),
        "snoozed_until": days(0, 1),
        "flagged": [False, True],
        "gone": [False, True],
        "changed_since_review": [False, True],
    }
    documents = []
    for number, values in enumerate(product(*choices.values())):
        document = Document(public_id=str(number), recorded_at=now.now, reviewed_at=now.now)
        for field, value in zip(choices, values, strict=True):
            setattr(document, field, value)
        document.tracked = document.base_status != "untracked"
        documents.append(document)
    Document.objects.bulk_create(documents)

    in_queue = {item.document for item in list_pressing_items(Document.objects.all(), now.today)}
    assert 0 < len(in_queue) < len(documents)
    assert set(pressing_documents(now.today)) == in_queue
