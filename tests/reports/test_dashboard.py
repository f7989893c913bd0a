import re
from datetime import date, timedelta
from itertools import product
from typing import get_args

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from attest.core.clock import clock
from attest.documents import permissions
from attest.documents.models import Document, Traffic
from attest.documents.state import DocumentState
from attest.reports import dashboard
from attest.reports.dashboard import Group
from scoring.facts import ApprovalState
from tests import make

pytestmark = pytest.mark.django_db


def test_a_member_is_shown_nothing_of_a_document_that_is_hidden_from_them():
    member = make.person()
    make.lapsed("handbook", owner="bob@example.org", title="Staff handbook")
    details = {"title": "Secret plan", "owner": "secret@example.org", "given_class": "secret"}
    make.document("secret-untracked", **details)
    make.document("secret-archived", approval_state="retired", **details)
    make.usage({"handbook": 1, "secret-untracked": 50, "secret-archived": 50})
    hidden = Document.objects.exclude(pk__in=permissions.visible_to(member))
    assert set(hidden.primary_keys()) == {"secret-untracked", "secret-archived"}

    page = make.signed_in(member).get("/dashboard").text

    assert "Staff handbook" in page
    assert "The 1 tracked document in force" in page
    assert not re.search("secret", page, re.IGNORECASE)


def test_a_member_may_see_every_document_that_is_counted():
    review_dates = [None, make.ago(1), make.ago(400)]
    scenes = product([None, *get_args(ApprovalState)], review_dates, [None, date(2026, 1, 1)], [False, True])
    states = []
    for number, (approval_state, reviewed_at, first_review_on, needs_changes) in enumerate(scenes):
        fields = {"reviewed_at": reviewed_at, "first_review_on": first_review_on, "needs_changes": needs_changes}
        states.append(DocumentState(id=f"page-{number}", owner=f"#{number}", approval_state=approval_state, **fields))
    make.documents(*states)
    make.usage({state.id: 1 for state in states})
    visible = list(permissions.visible_to(make.person()))
    today = clock().today

    counted_owners = {group.name for group in dashboard.count_by("owner__name", today)}
    named = dashboard.find_most_retrieved_lapsed(today, limit=len(states))

    assert named and len(visible) < len(states)
    assert set(named) <= set(visible)
    assert counted_owners <= {document.owner_name for document in visible}


def test_the_figures_count_the_documents_in_force():
    make.lapsed("lapsed", given_class="policy")
    make.lapsed("current", given_class="policy", reviewed_at=make.ago(1))
    make.lapsed("due-soon", owner="#ops", given_class="runbook", reviewed_at=make.ago(1), review_interval="3 days")
    make.lapsed("unowned", owner="", given_class="policy")
    make.lapsed("draft", approval_state="draft")
    make.lapsed("retired", approval_state="retired")
    make.document("untracked")
    today = clock().today

    context = make.signed_in(make.person()).get("/dashboard").context
    assert (context["total"], context["current_share"], context["lapsed_count"]) == (4, 0.5, 2)
    assert dashboard.count_by("owner__name", today) == [
        Group(name=None, total=1, current=0),
        Group(name="ada@example.org", total=2, current=1),
        Group(name="#ops", total=1, current=1),
    ]
    assert dashboard.count_by("doc_class", today, limit=1) == [Group(name="policy", total=3, current=1)]


def test_weeks_are_counted_from_today():
    for number, days in enumerate([-1, 0, 6, 6, 7, 14]):
        make.lapsed(f"page-{number}", reviewed_at=make.ago(20), review_interval=f"{20 + days} days")
    today = clock().today

    assert dashboard.count_due_by_week(today, weeks=2) == {today: 3, today + timedelta(weeks=1): 1}


def test_the_match_rate_is_that_of_the_last_thirty_days():
    today = date(2026, 3, 31)
    Traffic.objects.create(day=date(2026, 3, 1), asked=100, unknown=100)
    assert dashboard.measure_match_rate(today) is None

    Traffic.objects.create(day=date(2026, 3, 2), asked=100, unknown=25)
    assert dashboard.measure_match_rate(today) == 0.75


def test_more_documents_need_no_more_queries():
    client = make.signed_in(make.person())
    query_counts = []
    for public_ids in ("a", "bcde"):
        for public_id in public_ids:
            make.lapsed(public_id, owner=f"{public_id}@example.org")
        make.usage(dict.fromkeys(public_ids, 5))
        client.get("/dashboard")
        with CaptureQueriesContext(connection) as queries:
            client.get("/dashboard")
        query_counts.append(len(queries))

    assert query_counts[0] == query_counts[1]


def test_an_empty_dashboard_says_what_to_do():
    assert "Track a document" in make.signed_in(make.person()).get("/dashboard").text
