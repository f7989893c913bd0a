import time
from datetime import timedelta

import httpx
import pytest
import time_machine
from django.utils import timezone

from attest.backups import restoring
from attest.core import schema
from attest.documents import policies
from attest.documents.actions.policy import apply_policy
from attest.history.events import OPERATOR
from attest.policy import live_shadow
from attest.policy.actions import start_shadow
from attest.policy.models import LiveShadow
from attest.retrieval import stored, usage
from attest.triage.actions.rules import apply_rules
from scoring.messages import RerankRequest
from scoring.rerank import Result
from scoring.rules import Rule
from tests import make
from tests.services import wait_until

REQUEST = RerankRequest(results=[Result("standard", 10), Result("proposal", 9.5)])
DRAFTS_FIRST = "classes.draft.max_boost = 5"


@pytest.fixture
def serve(pair):
    """Serves a rerank request, then does what the worker's background thread would."""
    client = make.api("factors:read")
    usage.flush(live_shadow.observe)

    def serve(**fields):
        response = client.post("/api/v1/rerank", {"results": pair} | fields, "application/json")
        usage.flush(live_shadow.observe)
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


def apply_in_editor(admin, address="/policy/edit", **changes):
    form = admin.get(address).context["form"]
    return admin.post("/policy/edit", {field.name: field.value() or 0 for field in form} | changes | {"apply": ""})


@pytest.mark.parametrize("route", ["editor", "command", "rollback", "triage"])
def test_a_new_policy_ends_it_and_the_page_says_so(serve, attest, route):
    admin = make.signed_in(make.admin())
    apply_policy("states.draft = 0.6", actor=OPERATOR)
    start_shadow(1, actor=OPERATOR, profile="global_boost")
    serve()

    if route == "editor":
        apply_in_editor(admin, policy=DRAFTS_FIRST)
        assert "live shadow has ended" in admin.get("/policy").text
    elif route == "command":
        assert "would end" in attest("policy check", input=DRAFTS_FIRST)
        assert "live shadow has ended" in attest("policy apply", input=DRAFTS_FIRST)
    elif route == "rollback":
        apply_in_editor(admin, "/policy/edit?version=shipped")
    else:
        apply_rules((Rule(doc_class="draft", space="X"),), based_on=(), actor=OPERATOR)
    serve()

    page = admin.get("/policy/shadow").text
    assert counted().queries == 1
    assert "It ended early" in page and "Stop now" not in page


def test_the_policy_in_force_applied_again_leaves_it_running(attest):
    start_shadow(1, actor=OPERATOR, profile="global_boost")
    assert "shadow" not in attest("policy check", input=policies.text())
    apply_in_editor(make.signed_in(make.admin()))
    assert LiveShadow.objects.get().is_running


def test_a_policy_applied_after_its_end_did_not_end_it(db):
    start_shadow(1, actor=OPERATOR, profile="global_boost")
    with time_machine.travel(timezone.now() + timedelta(hours=2)):
        apply_policy(DRAFTS_FIRST, actor=OPERATOR)
    assert LiveShadow.objects.get().ended_by is None


def test_a_worker_that_still_has_the_old_policy_counts_nothing_until_it_has_the_new(pair):
    snapshot = stored.load()
    revision = apply_policy(DRAFTS_FIRST, actor=OPERATOR)
    start_shadow(1, actor=OPERATOR, profile="global_boost")

    live_shadow.observe([REQUEST], snapshot)
    stored.catch_up(snapshot, revision)
    live_shadow.observe([REQUEST], snapshot)

    assert counted().top1.baseline == {"draft": 1}


def test_a_policy_that_arrives_in_the_middle_of_a_sample_is_not_counted(pair):
    start_shadow(1, actor=OPERATOR, profile="global_boost")
    snapshot = stored.load()

    def sample():
        yield REQUEST
        stored.catch_up(snapshot, apply_policy(DRAFTS_FIRST, actor=OPERATOR))
        yield REQUEST

    live_shadow.observe(sample(), snapshot)
    assert counted().top1.baseline == {"security_standard": 1}


def test_its_candidate_does_not_undo_a_later_policy_unannounced(db):
    admin = make.signed_in(make.admin())
    shadow = start_shadow(1, actor=OPERATOR, policy="states.draft = 0.5")
    apply_policy(DRAFTS_FIRST, actor=OPERATOR)

    assert "what yours would undo" in apply_in_editor(admin, f"/policy/edit?shadow={shadow.pk}").text
    assert policies.text() == DRAFTS_FIRST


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


@pytest.mark.django_db(transaction=True)
def test_a_shadow_that_version_0_1_0_ran_across_a_change_of_policy_ends_with_a_warning():
    migrations = {key for key in schema.list_known_migrations() if key[0] != "tuning"} | {("tuning", "0001_initial")}
    with schema.changing_schema():
        tables = restoring._rebuild_schema(migrations)
        tables["documents_policyversion"].objects.create(revision=7, text=DRAFTS_FIRST, at=make.ago(5), author="root")
        for start, end in [(9, 8), (4, 3), (6, -1)]:
            tables["tuning_trial"].objects.create(profile="recent", started_at=make.ago(start), ends_at=make.ago(end))
        schema.migrate()

    assert [shadow.baseline_revision for shadow in LiveShadow.objects.order_by("pk")] == [0, 7, None]
    assert not LiveShadow.objects.running().exists()
    assert "may mix two baselines" in make.signed_in(make.admin()).get("/policy/shadow").text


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
