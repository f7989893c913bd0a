"""A member's token gets the same numbers as a service token, and learns nothing else of a hidden document."""

import json
from datetime import UTC, datetime

import pytest
import time_machine

from attest.accounts.models import Person
from attest.core import bulk
from attest.documents import storage
from attest.documents.state import DocumentState
from attest.history.events import OPERATOR
from attest.history.log import head, writing
from attest.retrieval import usage
from scoring.usage import UsageCounter
from tests import make

SECRET_URL = "https://wiki.example.org/HR/Layoffs+March"
EDITED = datetime(2026, 2, 27, tzinfo=UTC)
AS_OF = "2026-03-01"
KEYS = [SECRET_URL, "nobody", "archived#c1", "vpn-2019", "handbook"]


@pytest.fixture
def member(db):
    """Nobody tracks `secret-plan`, and its wiki has retired `archived`, so a member sees neither."""
    make.documents(
        DocumentState(
            id="secret-plan", url=SECRET_URL, given_class="pricing", updated_at=EDITED, owner="#hr", family="f"
        ),
        DocumentState(id="archived", approval_state="retired", version_state="superseded", family="g"),
        DocumentState(id="vpn-2019", superseded_by=("secret-plan", "vpn-2025")),
        DocumentState(id="vpn-2025", approval_state="draft"),
        DocumentState(id="handbook", approval_state="approved", reviewed_at=EDITED, family="g"),
    )
    return make.api("factors:read", user=make.person())


@pytest.fixture
def service(member):
    return make.api("factors:read")


def post(api, path, **body):
    return api.post(f"/api/v1/{path}", json.dumps({"as_of": AS_OF, **body}), "application/json").json()


def rerank(api, scores, **options):
    return post(api, "rerank", results=[{"id": key, "score": score} for key, score in scores.items()], **options)


def without_inheritance(results):
    return [{name: value for name, value in result.items() if name != "inherited_from"} for result in results]


def test_the_snapshot_and_usage_are_refused_with_the_remedy(member):
    report = {"asked": 1, "unknown": 0, "documents": {"handbook": 1}}
    for response in (
        member.get("/api/v1/snapshot"),
        member.get("/api/v1/snapshot?since=0"),
        member.post("/api/v1/usage", report, "application/json"),
    ):
        assert response.status_code == 403
        assert "service token" in response.json()["detail"]


@pytest.mark.parametrize("role", ["auditor", "admin"])
def test_those_who_see_everything_get_what_a_service_gets(service, role):
    api = make.api("factors:read", user=make.person("noor@example.org", role))
    assert api.get("/api/v1/snapshot").status_code == 200
    assert post(api, "factors", ids=KEYS, explain=True) == post(service, "factors", ids=KEYS, explain=True)


def test_a_hidden_key_keeps_its_factor_and_is_listed_as_unknown(member, service):
    full = post(service, "factors", ids=KEYS)
    assert (full["retired"], full["unknown"]) == (["archived#c1", "vpn-2019"], ["nobody"])
    assert full["factors"][SECRET_URL] != 1

    assert post(member, "factors", ids=KEYS) == full | {"retired": ["vpn-2019"], "unknown": KEYS[:3]}


def test_a_hidden_key_is_explained_as_an_unknown_one_but_for_its_factor(member, service):
    full = post(service, "factors", ids=KEYS, explain=True)["explanations"]
    answer = post(member, "factors", ids=KEYS, explain=True)
    explanations = answer["explanations"]

    unknown = explanations["nobody"]
    assert unknown == full["nobody"] | {"reason": "No document that this token may see has this key."}
    for key in (SECRET_URL, "archived#c1"):
        assert explanations[key] == unknown | {"factor": full[key]["factor"]}
    assert explanations["handbook"] == full["handbook"]
    assert explanations["vpn-2019"] == full["vpn-2019"] | {"superseded_by": ["vpn-2025"]}
    assert "secret-plan" not in json.dumps(answer)


@pytest.mark.parametrize("retired", ["drop", "demote"])
def test_a_rerank_keeps_its_scores_and_order_and_names_no_hidden_succession(member, service, retired):
    scores = {"vpn-2019": 9, "archived": 8, SECRET_URL: 3, "handbook": 2, "vpn-2025": 1}
    full = rerank(service, scores, retired=retired)
    answer = rerank(member, scores, retired=retired)

    def inheritance(response):
        return {result["id"]: result["inherited_from"] for result in response["results"] if "inherited_from" in result}

    assert without_inheritance(answer["results"]) == without_inheritance(full["results"])
    assert inheritance(full) == {SECRET_URL: "vpn-2019", "vpn-2025": "vpn-2019", "handbook": "archived"}
    assert inheritance(answer) == {"vpn-2025": "vpn-2019"}
    assert answer["unknown"] == ["archived", SECRET_URL]
    assert "explanations" not in answer


def test_a_dropped_result_lists_only_visible_successors(member):
    assert rerank(member, {"vpn-2019": 2, "archived": 1})["dropped"] == [
        {"index": 0, "id": "vpn-2019", "superseded_by": ["vpn-2025"]},
        {"index": 1, "id": "archived", "superseded_by": []},
    ]


@pytest.mark.parametrize(("top_k", "expected"), [(None, ["vpn-2025", "handbook"]), (1, ["vpn-2025"]), (0, [])])
def test_a_hidden_successor_is_not_added_and_takes_no_place(member, service, top_k, expected):
    scores = {"vpn-2019": 9, "handbook": 1}
    assert rerank(service, scores, add_successors=True)["results"][0]["id"] == "secret-plan"

    answer = rerank(member, scores, add_successors=True, top_k=top_k, explain=True)
    assert [result["id"] for result in answer["results"]] == expected
    assert set(answer["explanations"]) == {*scores, *expected}
    assert "secret-plan" not in json.dumps(answer)


def test_get_hides_the_same_and_its_etag_follows_what_the_member_may_see(member):
    query = {"id": KEYS, "as_of": AS_OF, "explain": True}
    first = member.get("/api/v1/factors", query)
    assert first.json() == post(member, "factors", ids=KEYS, explain=True)

    cached = {"If-None-Match": first["ETag"]}
    assert member.get("/api/v1/factors", query, headers=cached).status_code == 304
    make.team("#hr", Person.objects.get())
    assert member.get("/api/v1/factors", query, headers=cached).json()["unknown"] == ["nobody", "archived#c1"]


def test_a_replay_hides_what_is_hidden_today_and_what_no_longer_exists(member, service):
    make.document("deleted", approval_state="draft")
    moments = [{"revision": head().revision}, {"known_at": datetime.now(UTC).isoformat()}]
    with time_machine.travel(datetime(2100, 1, 1, tzinfo=UTC)), writing(OPERATOR) as write:
        storage.delete(write, storage.load(["deleted"]).values())

    for moment in moments:
        request = {"ids": [SECRET_URL, "deleted", "vpn-2019"], "explain": True, **moment}
        full = post(service, "factors", **request)
        answer = post(member, "factors", **request)
        assert (answer["factors"], full["unknown"]) == (full["factors"], [])
        assert answer["unknown"] == [SECRET_URL, "deleted"]
        assert "secret-plan" not in json.dumps([answer, rerank(member, {"vpn-2019": 1}, add_successors=True, **moment)])


def test_many_documents_are_checked_in_several_queries(member, monkeypatch):
    expected = post(member, "factors", ids=KEYS, explain=True)
    monkeypatch.setattr(bulk, "SHORT_LIST", 2)
    assert post(member, "factors", ids=KEYS, explain=True) == expected


def test_a_members_requests_are_neither_counted_nor_shown_to_the_live_shadow(member, service, monkeypatch):
    monkeypatch.setattr(usage, "counter", UsageCounter())
    post(member, "factors", ids=KEYS)
    rerank(member, {"handbook": 1}, query="by a member")
    rerank(service, {"handbook": 1}, query="by a service")

    snapshot, _ = usage.cache.current()
    report, requests = usage.counter.take(snapshot.index)
    assert (report.asked, [request.query for request in requests]) == (1, ["by a service"])
