import pytest

from attest.history.log import head
from attest.imports import runner
from tests import make
from tests.importing import events, everything

pytestmark = pytest.mark.django_db


def post(*documents, scope="documents:write", **fields):
    return make.api(scope).post("/api/v1/documents/bulk", {"documents": documents, **fields}, "application/json")


def test_good_values_go_in_and_the_others_are_listed():
    answer = post({"id": "a", "reviewed_at": "2024-05-09", "colour": 1}, {"id": "b", "reviewed_at": "TBD"}, {}).json()

    assert (answer["added"], answer["reviews"], answer["revision"]) == (2, 1, head().revision)
    assert [(problem["index"], problem["field"]) for problem in answer["problems"]] == [(1, "reviewed_at"), (2, "id")]
    assert answer["notes"] == ["Ignored columns: colour."]
    assert events("review")[0].via == "import"


def test_a_missing_field_stays_and_null_clears_it():
    post({"id": "a", "title": "A", "owner": "#ops"}, {"id": "b", "title": "B"})
    post({"id": "a", "owner": None}, {"id": "b", "title": "Bee"})
    assert (make.stored("a").title, make.stored("a").owner) == ("A", "")


def test_a_complete_listing_makes_only_its_own_sources_documents_leave():
    post({"id": "a"}, {"id": "b"}, source="cms")
    post({"id": "c"})
    assert post({"id": "a"}, source="cms", complete=True, dry_run=True).json()["forgotten"] == 1
    assert post(source="cms", complete=True).json()["forgotten"] == 0
    post({"id": "a"}, source="cms", complete=True)
    assert [document.id for document in everything()] == ["a", "c"]


def test_what_cannot_be_read_at_all_is_refused():
    runner.set_location("docs", "/srv/docs", move=False)
    assert post({"id": "a"}, scope="documents:read").status_code == 403
    assert post({"id": "a"}, source="docs").status_code == 409
    assert post({"id": "a"}, source="\0").json()["field"] == "source"
    assert post("a").json()["field"] == "documents[0]"
    assert post({"title": "No id"}).json()["field"] == "id"
    assert post({}).json()["field"] == "id"
