"""A member learns nothing of a hidden document, and an actor has no power that was not given."""

import pytest

from attest.core.errors import Forbidden, NotFound, Refused
from attest.documents.actions import editing, flags, handovers, reviews, snoozes, withdrawals
from attest.history.events import OPERATOR, SYSTEM, Actor
from attest.history.log import head
from tests import make

pytestmark = pytest.mark.django_db

HIDDEN = "HR/Layoffs+March"
ACTIONS = {
    "review": lambda key, actor: reviews.review(key, "still_current", actor=actor),
    "withdraw": lambda key, actor: withdrawals.withdraw(key, 0, actor=actor),
    "edit": lambda key, actor: editing.edit(key, title="Mine", actor=actor),
    "snooze": lambda key, actor: snoozes.snooze(key, 5, actor=actor),
    "disown": lambda key, actor: handovers.disown(key, actor=actor),
    "flag": lambda key, actor: flags.flag(key, actor=actor),
}


@pytest.fixture
def ada():
    make.document(HIDDEN, title="Layoffs in March")
    return make.person()


@pytest.mark.parametrize("action", ACTIONS)
def test_no_action_tells_a_hidden_document_from_a_missing_one(ada, action):
    for key in (HIDDEN, "missing"):
        with pytest.raises(NotFound, match="There is no document"):
            ACTIONS[action](key, ada.acting())


def test_a_review_over_rest_answers_alike_for_a_hidden_and_a_missing_document(ada):
    make.lapsed()
    api = make.api("reviews:write", user=ada)

    def answer(key, **body):
        response = api.post("/api/v1/reviews", body, "application/json")
        return response.status_code, response.text.replace(key, "KEY")

    hidden, missing = (answer(key, document=key, outcome="retire") for key in (HIDDEN, "missing"))
    assert hidden == missing and hidden[0] == 404
    hidden, missing = (
        answer(key, document="handbook", outcome="retire", superseded_by=key) for key in (HIDDEN, "missing")
    )
    assert hidden == missing and hidden[0] == 400


def test_a_hidden_successor_is_named_to_an_auditor_and_not_to_a_member(ada):
    make.lapsed()
    make.lapsed("guide")
    reviews.review("handbook", "retire", superseded_by=[HIDDEN, "guide"], actor=OPERATOR)
    auditor = make.person("iris@example.org", "auditor")

    for person, successors in ((ada, ["guide"]), (auditor, [HIDDEN, "guide"])):
        listed = make.api("documents:read", user=person).get("/api/v1/documents?id=handbook").json()["documents"]
        assert listed[0]["superseded_by"] == successors
        page = make.signed_in(person).get("/documents/view?id=handbook").text
        assert ("Layoffs" in page) == (person is auditor)
        assert "id=guide" in page

    body = {"document": "handbook", "outcome": "retire"}
    response = make.api("reviews:write", user=ada).post("/api/v1/reviews", body, "application/json")
    assert response.json()["document"]["superseded_by"] == ["guide"]


@pytest.mark.parametrize("action", ACTIONS)
@pytest.mark.parametrize("actor", [SYSTEM, Actor(via="web"), Actor(via="cli"), Actor(via="api", name="Token search")])
def test_an_actor_with_no_address_may_do_nothing_unless_it_is_the_operator(actor, action):
    make.lapsed()
    before = head()
    with pytest.raises(Refused):
        ACTIONS[action]("handbook", actor)
    with pytest.raises(Forbidden):
        handovers.hand_over("ada@example.org", "bo@example.org", actor=actor)
    assert head() == before
