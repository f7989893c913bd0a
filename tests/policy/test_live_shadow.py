import time
from datetime import timedelta

import httpx
import pytest
import time_machine
from django.utils import timezone

from attest.backups import restoring
from attest.core import schema
from attest.history.events import OPERATOR
from attest.policy import live_shadow
from attest.policy.actions import start_shadow
from attest.policy.models import LiveShadow
from attest.retrieval import usage_counts
from tests import make
from tests.services import wait_until


@pytest.fixture
def serve(pair):
    """Serves a rerank request, then does what the worker's background thread would."""
    client = make.api("factors:read")
    usage_counts.save(live_shadow.observe)

    def serve(**fields):
        response = client.post("/api/v1/rerank", {"results": pair} | fields, "application/json")
        usage_counts.save(live_shadow.observe)
        return response.json()

    return serve


def counted():
    return LiveShadow.objects.latest("id").read_tally()


def test_the_candidate_is_counted_and_never_served(serve):
    before = serve()
    start_shadow(1, actor=OPERATOR, profile="global_boost")
    assert [serve(), serve()] == [before, before]
    assert (counted().top1.baseline, counted().top1.candidate) == ({"security_standard": 2}, {"draft": 2})


def test_neither_a_query_nor_an_unmatched_key_is_kept(serve, pair):
    start_shadow(1, actor=OPERATOR, profile="global_boost")
    serve(query="secret plans", results=[{"id": "secret-key", "score": 10}, pair[1]])
    assert counted().moves[0].examples[0].candidate == "proposal"
    assert "secret" not in str(list(LiveShadow.objects.values()))


def test_it_ends_by_itself(serve):
    start_shadow(1, actor=OPERATOR, profile="global_boost")
    with time_machine.travel(timezone.now() + timedelta(hours=1)):
        serve()
    assert counted().queries == 0


def test_a_request_that_the_candidate_cannot_rank_is_served_and_skipped(serve, attest):
    attest("policy apply", input="profiles.support.bucket = 'week'")
    start_shadow(1, actor=OPERATOR, policy="states.draft = 0.5")
    assert (serve(profile="support")["profile"], serve()["profile"], counted().queries) == ("support", "default", 1)


def test_the_page_starts_one_at_a_time_and_refuses_what_it_cannot_try(db):
    admin = make.signed_in(make.admin())
    for profile in ("recent", "timeless"):
        admin.post("/policy/shadow", {"profile": profile, "hours": 2})
    rules = "[[rules]]\ndoc_class = 'draft'\nspace = 'X'"
    for form, complaint in [({"policy": rules}, "class rules"), ({"policy": "a = 1"}, "no such key"), ({}, "required")]:
        assert complaint in admin.post("/policy/shadow", form | {"hours": 2}).text
    assert [shadow.profile for shadow in LiveShadow.objects.running()] == ["timeless"]
    assert "the profile recent" in admin.get("/policy/shadow?page=2").text


@pytest.mark.django_db(transaction=True)
def test_a_shadow_that_version_0_1_0_started_goes_on_counting(request):
    tally = (
        '{"queries":1,"changed":1,"ids":2,"unknown_ids":0,'
        '"top1":{"baseline":{"security_standard":1},"candidate":{"draft":1}},'
        '"moves":[{"baseline":"security_standard","candidate":"draft","count":1,'
        '"examples":[{"query":"","baseline":"standard","candidate":"proposal"}]}]}'
    )
    migrations = {key for key in schema.list_known_migrations() if key[0] != "tuning"} | {("tuning", "0001_initial")}
    with schema.changing_schema():
        tables = restoring._rebuild_schema(migrations)
        tables["tuning_trial"].objects.create(
            profile="global_boost", author="root", started_at=make.ago(1), ends_at=make.ago(-1), tally=tally
        )
        schema.migrate()

    request.getfixturevalue("serve")()

    assert [(move.candidate, move.count, len(move.examples)) for move in counted().moves] == [("draft", 2, 1)]
    assert start_shadow(1, actor=OPERATOR, profile="recent").pk == 2


@pytest.mark.services
def test_several_workers_fill_one_report(site, tmp_path):
    (tmp_path / "wiki.csv").write_text("id,doc_class,approval_state\nstandard,policy,\nproposal,draft,draft\n")
    site.run("import", tmp_path / "wiki.csv")
    url, headers = site.serve("--workers", 2), {"Authorization": f"Bearer {site.token('factors:read')}"}
    with site.signed_in() as admin:
        admin.post("/policy/shadow", data={"profile": "global_boost", "hours": 1})
        results = [{"id": "standard", "score": 9}, {"id": "proposal", "score": 10}]
        with httpx.Client(base_url=url, headers=headers | {"Connection": "close"}) as retriever:
            for _ in range(40):
                assert (
                    retriever.post("/api/v1/rerank", json={"results": results}).json()["results"][0]["id"] == "standard"
                )
        wait_until(lambda: time.sleep(0.5) or "first in 40 of 40 lists" in admin.get("/policy/shadow").text)
