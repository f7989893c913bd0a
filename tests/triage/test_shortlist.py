import re
from collections import Counter
from datetime import timedelta

import pytest

from attest.core.clock import clock
from attest.documents import permissions, policies
from attest.documents.models import Document
from attest.documents.state import DocumentState
from attest.history.events import OPERATOR
from attest.triage import shortlist
from attest.triage.actions.tracking import track_documents
from attest.triage.survey import get_current_survey
from tests import make

PATH = "/triage/documents"


@pytest.fixture
def admin(db):
    make.documents(
        DocumentState(id="notes", given_class="meeting_notes", updated_at=make.ago(1)),
        DocumentState(id="lunch"),
        DocumentState(id="old-runbook", given_class="runbook", updated_at=make.ago(900)),
        DocumentState(id="runbook", given_class="runbook", updated_at=make.ago(9), owner="#ops"),
        DocumentState(id="standard", given_class="security_standard"),
    )
    make.lapsed("handbook")
    return make.signed_in(make.admin())


def listed(page):
    return [row["public_id"] for row in page.context["rows"]]


def retrieved(**counts):
    make.usage(counts)


def test_with_no_usage_the_list_goes_by_class_and_then_by_the_last_edit(admin):
    assert listed(admin.get(PATH)) == ["standard", "runbook", "old-runbook", "lunch", "notes"]
    assert listed(admin.get(PATH, {"class": "runbook"})) == ["runbook", "old-runbook"]


def test_retrievals_are_weighted_by_class_and_the_curve_starts_from_what_is_tracked(admin):
    retrieved(handbook=10, notes=40, lunch=35, standard=15)
    assert listed(admin.get(PATH)) == ["standard", "lunch", "notes", "runbook", "old-runbook"]
    candidates = shortlist.rank_candidates(get_current_survey(), policies.current())
    assert shortlist.compute_coverage(candidates) == [0.1, 0.25, 0.6, 1, 1, 1]


def test_an_often_retrieved_page_is_found_beyond_the_surveys_shortlist(admin, monkeypatch):
    monkeypatch.setattr(shortlist, "MAX_LENGTH", 2)
    retrieved(lunch=5)
    assert listed(admin.get(PATH)) == ["lunch", "standard"]


def test_what_was_tracked_since_the_survey_makes_room_for_the_next(admin, monkeypatch):
    monkeypatch.setattr(shortlist, "MAX_LENGTH", 2)
    survey = get_current_survey()
    track_documents({"standard": ""}, 5, clock().today, actor=OPERATOR)
    candidates = shortlist.rank_candidates(survey, policies.current())
    assert [candidate.public_id for candidate in candidates] == ["runbook", "old-runbook"]


def test_the_ticked_rows_are_assigned_and_tracked_in_one_step(admin):
    make.person("ines@example.org"), make.person("ada@example.org")
    rows = {"shown": ["standard", "runbook", "lunch", "notes"], "row_owner": ["Ines@Example.org", "#ops", "", ""]}
    form = rows | {"selected": ["standard", "runbook", "lunch"], "owner": "ada@example.org", "per_week": 5}
    page = admin.post(PATH, form, follow=True)
    assert [make.stored(key).owner for key in rows["shown"]] == ["ines@example.org", "#ops", "ada@example.org", ""]
    assert listed(page) == ["old-runbook", "notes"]
    assert "stands in for 1 of them" in page.text
    assert "tracked already" in admin.post(PATH, form, follow=True).text


def test_a_bad_owner_tracks_nothing_and_loses_nothing_typed(admin):
    owners = ["#security", "a@example.org, b@example.org"]
    page = admin.post(PATH, {"shown": ["standard", "lunch"], "row_owner": owners, "all": "", "per_week": 5})
    assert "names several people" in page.text
    assert [row["owner"] for row in page.context["rows"] if row["ticked"]] == owners
    assert Document.objects.tracked().count() == 1


def test_first_reviews_are_spread_for_each_owner_around_those_already_asked_for(db):
    today, keys = clock().today, [f"page-{number:02}" for number in range(50)]
    make.documents(*(DocumentState(id=key) for key in [*keys, "other"]))
    track_documents(dict.fromkeys(keys[:7], "ada@example.org"), 5, today, actor=OPERATOR)
    track_documents(dict.fromkeys(keys[7:], "ADA@example.org") | {"other": "bo@example.org"}, 5, today, actor=OPERATOR)
    days = Counter(make.stored(key).first_review_on for key in keys)
    assert days == {today + timedelta(weeks=week): 5 for week in range(10)}
    queue = make.whole_queue(permissions.assigned_to("ada@example.org"), today)
    assert [item.document.public_id for item in queue] == keys[:5]
    assert make.stored("other").first_review_on == today


def test_the_pages_take_the_same_few_queries_however_long_the_list(admin, django_assert_max_num_queries):
    make.documents(*(DocumentState(id=f"page-{number}") for number in range(500)))
    retrieved(**{f"page-{number}": number for number in range(500)})
    get_current_survey()
    for path in "/triage", "/triage/audit", f"{PATH}?top=400":
        with django_assert_max_num_queries(20):
            assert admin.get(path).status_code == 200


def test_the_rows_name_their_documents_by_public_id(admin):
    page = admin.get(PATH)
    for pattern in r'name="selected" value="(.*?)"', r'name="shown" value="(.*?)"', r'/documents/view\?id=(.*?)"':
        assert re.findall(pattern, page.text) == listed(page)


def test_a_class_lists_only_its_own_documents_however_often_others_are_retrieved(admin):
    retrieved(**{"lunch": 50, "old-runbook": 5})
    assert listed(admin.get(PATH, {"class": "runbook"})) == ["old-runbook", "runbook"]
