import json
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import msgspec
import pytest
import time_machine
from django.db import transaction
from hypothesis import given, settings

from attest.documents import storage
from attest.documents.actions import reviews
from attest.documents.actions.policy import apply_policy
from attest.documents.models import Traffic
from attest.documents.state import DocumentState
from attest.history.events import OPERATOR
from attest.history.log import head, writing
from attest.retrieval import stored, usage
from scoring.messages import Changes
from scoring.snapshot import Snapshot
from scoring.usage import UsageCounter
from tests import make
from tests.retrieval import scenes

IDS = ["SEC-2018-03", "tiers-proposal", "vpn-2019", "nobody"]


@pytest.fixture
def api(db):
    reviewed = {"approval_state": "approved", "reviewed_at": datetime(2026, 2, 11, tzinfo=UTC)}
    make.documents(
        DocumentState(id="SEC-2018-03", title="Secret title", owner="ada@example.org", **reviewed),
        DocumentState(id="tiers-proposal", approval_state="draft"),
        DocumentState(id="vpn-2019", superseded_by=("vpn-2025",)),
        DocumentState(id="vpn-2025", url="https://wiki.example.org/vpn", given_class="pricing", updated_at=scenes.NOON),
    )
    return make.api("factors:read")


def post(api, path="factors", **body):
    return api.post(f"/api/v1/{path}", json.dumps(body), "application/json")


def test_factors_are_keyed_as_sent_with_the_retired_and_the_unknown_listed(api):
    assert post(api, ids=IDS, as_of="2026-03-01").json() == {
        "as_of": "2026-03-01",
        "revision": 1,
        "profile": "default",
        "stale": False,
        "factors": {"SEC-2018-03": 1.097933, "tiers-proposal": 0.7, "vpn-2019": 0.3, "nobody": 1.0},
        "retired": ["vpn-2019"],
        "unknown": ["nobody"],
    }


def test_an_empty_list_is_valid(api):
    assert post(api, ids=[]).json()["factors"] == api.get("/api/v1/factors").json()["factors"] == {}
    assert post(api, "rerank", results=[]).json()["results"] == []


def test_rerank_reorders_drops_and_explains(api):
    scored = {"tiers-proposal": 0.84, "SEC-2018-03#c4": 0.8, "vpn-2019": 0.61}
    results = [{"id": key, "score": score, "text": "ignored"} for key, score in scored.items()]
    answer = post(api, "rerank", results=results, score_kind="similarity", as_of="2026-03-01", explain=True).json()
    assert answer["results"][0] == {
        "index": 1,
        "id": "SEC-2018-03#c4",
        "score": pytest.approx(0.83826, abs=1e-5),
        "factor": 1.097933,
    }
    assert answer["score_kind"] == "similarity"
    assert answer["dropped"] == [{"index": 2, "id": "vpn-2019", "superseded_by": ["vpn-2025"]}]
    assert [why["basis"] for why in answer["explanations"].values()] == ["state", "attestation", "state"]


@pytest.mark.parametrize(
    ("given", "profile"),
    [
        ({"query": "Latest price of storage"}, "recent"),
        ({"query": "how does the VPN work"}, "timeless"),
        ({"query": "vpn"}, "default"),
        ({"query": "latest price", "profile": "global_boost"}, "global_boost"),
    ],
)
def test_the_query_chooses_the_profile_unless_one_is_named(api, given, profile):
    assert post(api, "rerank", results=[], **given).json()["profile"] == profile


@pytest.mark.parametrize(
    "as_of", ["20260301", "2026-W09-7", "2026-03-01 09:14", "2026-03-01t09:14:00.1234567z", "2026-03-02T01:00+0200"]
)
def test_as_of_takes_any_iso_spelling(api, as_of):
    assert post(api, ids=[], as_of=as_of).json()["as_of"] == "2026-03-01"


@pytest.mark.parametrize(
    ("body", "status", "field"),
    [
        ({"ids": "a"}, 400, "ids"),
        ({"ids": ["a"] * 10_001}, 400, "ids"),
        ({"ids": ["a", "a" * 2_049]}, 400, "ids[1]"),
        ({"ids": [], "asof": "2026-03-01"}, 400, "asof"),
        ({"ids": [], "as_of": "yesterday"}, 400, "as_of"),
        ({"ids": [], "known_at": "0001-01-01T00:00+14:00"}, 400, "known_at"),
        ({"ids": [], "known_at": "2026-03-01", "revision": 1}, 400, "known_at"),
        ({"ids": [], "profile": "none"}, 400, "profile"),
        ({"ids": [], "revision": 0, "min_revision": 1}, 400, "min_revision"),
        ({"ids": [], "revision": 2}, 410, "revision"),
        ({"ids": [], "min_revision": 2}, 410, "min_revision"),
        ({"results": [{"id": "a", "score": 1}, {"id": "b", "score": float("nan")}]}, 400, "results[1].score"),
        ({"results": [{"id": "a", "score": -float("inf")}]}, 400, "results[0].score"),
        ({"results": [], "strength": -1}, 400, "strength"),
    ],
)
def test_bad_input_is_refused_naming_the_field(api, body, status, field):
    response = post(api, "factors" if "ids" in body else "rerank", **body)
    assert (response.status_code, response.json()["field"]) == (status, field)


def test_a_token_needs_the_scope(api, client):
    assert (post(client, ids=[]).status_code, post(make.api("history:read"), ids=[]).status_code) == (401, 403)


def test_no_title_or_person_is_revealed(api):
    for response in (
        post(api, ids=IDS, explain=True),
        api.get("/api/v1/snapshot"),
        api.get("/api/v1/snapshot?since=0"),
    ):
        text = response.getvalue().decode()
        assert "SEC-2018-03" in text and "Secret" not in text and "ada@" not in text


def test_the_etag_holds_until_the_revision_or_the_day_changes(api):
    def status(etag):
        return api.get("/api/v1/factors", {"id": IDS}, headers={"If-None-Match": etag}).status_code

    with time_machine.travel(scenes.NOON) as clock:
        first = api.get("/api/v1/factors", {"id": IDS})
        assert (first.json(), first["Cache-Control"]) == (post(api, ids=IDS).json(), "private, no-cache")
        clock.shift(timedelta(hours=11))
        assert status(first["ETag"]) == 304
        clock.shift(timedelta(hours=1))
        assert status(first["ETag"]) == 200
        clock.move_to(scenes.NOON)
        make.document("new")
        assert status(first["ETag"]) == 200


@pytest.mark.parametrize("bucket", ["hour", "day", "week"])
@pytest.mark.parametrize("as_of", [None, "2026-03-29T02:30", "2026-10-25T01:30Z"])
def test_sending_back_as_of_and_revision_repeats_the_answer(api, settings, bucket, as_of):
    settings.ZONE = ZoneInfo("Europe/Berlin")
    apply_policy(f'bucket = "{bucket}"', actor=OPERATOR)
    request = {"ids": [*IDS, "https://wiki.example.org/vpn"], "explain": True}
    first = post(api, **request, as_of=as_of).json()
    reviews.review("SEC-2018-03", "needs_changes", actor=OPERATOR)
    apply_policy("states.draft = 0.5", actor=OPERATOR)
    with time_machine.travel(timedelta(days=40)):
        assert post(api, **request).json()["factors"]["tiers-proposal"] == 0.5
        assert post(api, **request, as_of=first["as_of"], revision=first["revision"]).json() == first


def test_known_at_gives_the_revision_and_the_day_of_that_moment(db):
    for hour, state in ((9, "draft"), (10, "retired")):
        with time_machine.travel(datetime(2026, 3, 1, hour, tzinfo=UTC)):
            make.document("a", approval_state=state)
    answers = [post(make.api("factors:read"), ids=["a"], known_at=f"2026-03-01T{at}").json() for at in ("08", "09:14")]
    assert [(one["as_of"], one["revision"], one["factors"]["a"]) for one in answers] == [
        ("2026-03-01", 0, 1.0),
        ("2026-03-01", 1, 0.7),
    ]


def test_a_replay_reads_only_the_documents_that_it_needs(api, monkeypatch):
    make.documents(*(DocumentState(id=f"page-{number}") for number in range(50)))
    make.document("later")
    present, read, decode = stored.load(), [], stored.decode
    monkeypatch.setattr(stored, "load", lambda: present)
    monkeypatch.setattr(stored, "decode", lambda state: read.append(state) or decode(state))
    assert post(api, ids=["vpn-2019#c1", "nul\0"], revision=2).json()["retired"] == ["vpn-2019#c1"]
    assert len(read) == 2


@settings(max_examples=40)
@given(scenes.histories, scenes.requests)
def test_the_server_a_replay_and_a_client_that_follows_deltas_agree(db, history, request_):
    def served(request):
        return post(api, "factors" if hasattr(request, "ids") else "rerank", **msgspec.to_builtins(request)).json()

    with transaction.atomic():
        api, copy, answers = make.api("factors:read"), Snapshot(), {}
        for step in history:
            make.documents(*filter(None, step.values()))
            with writing(OPERATOR) as write:
                successors = {key for state in make.everything() for key in state.superseded_by}
                storage.delete(write, storage.load({key for key in step if not step[key]} - successors).values())
            news = msgspec.json.decode(api.get(f"/api/v1/snapshot?since={copy.revision}").content, type=Changes)
            copy.advance(news.revision, news.documents, news.forgotten, news.policy)
            answers[head().revision] = answer = served(request_)
            assert json.loads(msgspec.json.encode(copy.answer(request_))) == answer
        for revision, answer in answers.items():
            assert served(msgspec.structs.replace(request_, revision=revision)) == answer
        transaction.set_rollback(True)


def test_counts_go_to_the_resolved_document_and_add_up(api, monkeypatch):
    seen = []
    monkeypatch.setattr(usage, "counter", UsageCounter())
    post(api, ids=["vpn-2025#c1", "vpn-2025#c2", "nobody"])
    post(api, "rerank", results=[{"id": "http://wiki.example.org/vpn/", "score": 1}], query="vpn")
    post(api, ids=IDS, revision=1)
    with time_machine.travel(scenes.NOON):
        usage.flush(lambda requests, snapshot: seen.extend(requests))
        report = {"asked": 10, "unknown": 2, "documents": {"vpn-2025": 5, "vpn-2019": 3, "nobody": 1, "\0": 1}}
        assert post(api, "usage", **report).status_code == 204
    assert make.usage_counts() == {"vpn-2025": 7, "vpn-2019": 3}
    assert list(Traffic.objects.values_list()) == [(date(2026, 3, 1), 14, 3)]
    assert [request.query for request in seen] == ["vpn"]


@pytest.mark.parametrize("role", [None, "member"])
def test_factors_come_as_an_array_in_the_order_of_the_ids(api, role):
    client = make.api("factors:read", user=make.person("kim@example.org", role)) if role else api
    ids = ["nobody", *IDS, IDS[0]]
    by_key = post(client, ids=ids).json()

    as_array = post(client, ids=ids, list=True).json()

    assert as_array == by_key | {"factors": [by_key["factors"][key] for key in ids]}
    assert len(set(as_array["factors"])) > 1
    assert client.get("/api/v1/factors", {"id": ids, "list": "true"}).json() == as_array
