import asyncio
import json
import os
import re
import subprocess
import sys
from datetime import date
from decimal import Decimal

import pytest
from django.db import OperationalError

from attest.accounts.actions import tokens
from attest.accounts.models import Token
from attest.documents import storage
from attest.documents.actions import reviews
from attest.documents.actions.policy import apply_policy
from attest.documents.changes import Change
from attest.documents.models import Traffic
from attest.documents.state import DocumentState
from attest.history.events import OPERATOR
from attest.history.log import writing
from attest.history.models import Commit
from attest.retrieval import api as retrieval_api
from attest.retrieval import stored
from scoring.client import AsyncClient, Client, TokenRefused, Unreachable
from scoring.errors import Refused
from scoring.integrations.engines import opensearch_query, pgvector_query
from tests import make
from tests.services import ROOT, free_port, wait_until


@pytest.fixture
def access(live_server, monkeypatch):
    monkeypatch.setattr(retrieval_api, "DOCUMENTS_PER_CHUNK", 2)
    make.documents(
        DocumentState(id="draft", approval_state="draft"),
        DocumentState(id="old", superseded_by=("new",)),
        DocumentState(id="new", url="https://wiki.example.org/new"),
    )
    return live_server.url, tokens.create("search", ["factors:read"], actor=OPERATOR)


@pytest.fixture
def attest(access):
    with Client(*access, refresh_seconds=0.05) as client:
        yield client


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.name == "scoring.client"]


def test_it_takes_results_in_the_forms_that_retrievers_have(attest):
    answer = attest.rerank([("old", Decimal(3)), {"id": "draft", "score": 2, "text": "…"}, (7, 1)], add_successors=True)
    assert [(result.id, result.score) for result in answer.results] == [("new", 3), ("draft", 1.4), ("7", 1)]
    assert attest.non_neutral(as_of=date(2026, 3, 1)).factors == {"draft": 0.7, "old": 0.3}
    assert attest.find("http://wiki.example.org/new#c1").id == "new"
    with pytest.raises(Refused, match="ids"):
        attest.factors("draft")


def test_it_follows_documents_the_policy_and_departures(attest):
    first = attest.factors(["draft", "old", "new"])
    apply_policy("states.draft = 0.5", actor=OPERATOR)
    reviews.review("old", "approve", actor=OPERATOR)
    with writing(OPERATOR) as write:
        storage.delete(write, [make.stored("new")])
    wait_until(lambda: attest.factors(["new"]).unknown)
    assert attest.factors(["draft", "old"]).factors == {"draft": 0.5, "old": 1.1}
    assert attest.factors(["draft", "old", "new"], revision=first.revision, as_of=first.as_of) == first


def test_its_own_answers_carry_the_reviewed_share(attest):
    confirmed = {"approval_state": "approved", "reviewed_at": make.ago(1), "reviewed_version": "1"}
    change = Change(from_version="1", to_version="2", share=0.4)
    make.documents(
        DocumentState(id="edited", version="2", change=change, **confirmed),
        DocumentState(id="unknown", version="2", **confirmed),
        DocumentState(id="gone", version="1", gone=True, **confirmed),
    )
    wait_until(lambda: attest.find("gone"))

    answer = attest.factors(["edited", "unknown", "gone"], explain=True)
    assert [explanation.reviewed_share for explanation in answer.explanations.values()] == [0.4, None, 0]
    assert answer == attest.factors(["edited", "unknown", "gone"], explain=True, revision=answer.revision)
    assert attest.non_neutral().factors == {"draft": 0.7, "old": 0.3, "edited": 1.04, "unknown": 1.05}
    script = opensearch_query({}, attest.non_neutral())["script_score"]["script"]
    assert script["params"]["weights"] == {"draft": 0.7, "edited": 1.04, "unknown": 1.05}
    _, parameters = pgvector_query("", {}, attest.non_neutral(), strength=1)
    assert dict(zip(parameters["attest_ids"], parameters["attest_weights"], strict=True)) == script["params"]["weights"]


def test_min_revision_shows_a_write_at_once(access):
    with Client(*access, refresh_seconds=60) as attest:
        attest.factors([])
        revision = reviews.review("draft", "approve", actor=OPERATOR).revision
        assert attest.factors(["draft"]).factors == {"draft": 0.7}
        assert attest.factors(["draft"], min_revision=revision).factors == {"draft": 1.1}


def test_it_loads_afresh_when_the_server_no_longer_knows_its_revision(attest):
    Commit.objects.filter(revision=attest.factors([]).revision).delete()
    make.document("restored")
    wait_until(lambda: attest.find("restored"))


def test_it_goes_on_from_its_last_snapshot_and_warns_once(attest, caplog, monkeypatch):
    def fail():
        raise OperationalError

    attest.factors([])
    with monkeypatch.context() as patch:
        patch.setattr(stored, "load", fail)
        wait_until(lambda: attest.factors([]).stale)
        assert attest.factors(["draft"], min_revision=99).factors == {"draft": 0.7}
        with pytest.raises(Unreachable):
            attest.factors(["draft"], revision=1)
    wait_until(lambda: not attest.factors([]).stale)
    (warning,) = warnings(caplog)
    assert "Going on with its revision 1" in warning


def test_with_no_server_the_search_goes_on_with_neutral_factors(caplog):
    with Client(f"http://127.0.0.1:{free_port()}", "token") as attest:
        answer = attest.rerank([("a", 2), ("b", 1)], profile="one-of-the-servers")
    assert (answer.stale, [(result.id, result.score) for result in answer.results]) == (True, [("a", 2), ("b", 1)])
    (warning,) = warnings(caplog)
    assert "neutral factors" in warning


def test_a_refused_token_raises_at_first_and_once_revoked(access, attest):
    with Client(access[0], "wrong") as stranger, pytest.raises(TokenRefused):
        stranger.factors([])
    attest.factors([])
    tokens.revoke("search", Token.objects.all(), actor=OPERATOR)
    with pytest.raises(TokenRefused):
        wait_until(lambda: not attest.factors([]))


def test_ids_that_match_nothing_give_one_warning_and_are_counted(attest, caplog):
    for ids in (["new#c1", "nobody"], ["uuid-1", "uuid-2"], ["uuid-3"]):
        attest.factors(ids)
    attest.close()
    (warning,) = warnings(caplog)
    assert "'uuid-1'" in warning
    assert make.usage_counts() == {"new": 1}
    assert list(Traffic.objects.values_list("asked", "unknown")) == [(5, 4)]


def test_the_async_client_answers_and_records_lists_as_given(access, tmp_path):
    async def search():
        async with AsyncClient(*access, record=tmp_path / "run.jsonl") as attest:
            answer = await attest.rerank([("draft", 1), ("new", 0.9)], query="vpn", score_kind="similarity")
            return answer.results[0].id, (await attest.factors(["old"])).retired

    assert asyncio.run(search()) == ("new", ["old"])
    assert json.loads((tmp_path / "run.jsonl").read_text()) == {
        "query": "vpn",
        "score_kind": "similarity",
        "results": [{"id": "draft", "score": 1}, {"id": "new", "score": 0.9}],
    }


def test_the_manuals_example_runs_without_django_and_survives_a_fork(access):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/guides/search-engineer.md").read_text(), re.DOTALL)[1]
    script = f"""
import os, sys, types
hits = [types.SimpleNamespace(id=key, score=1) for key in ("draft", "old", "new")]
{example}
if not os.fork():
    print(*(hit.id for hit in hits), "django" in sys.modules, attest.factors([], revision=0).revision, flush=True)
    os._exit(0)
os.wait()
"""
    variables = os.environ | {"ATTEST_URL": access[0], "ATTEST_TOKEN": access[1]}
    done = subprocess.run([sys.executable, "-c", script], env=variables, cwd=ROOT, capture_output=True, text=True)
    assert done.stdout == "new draft False 0\n", done.stderr
