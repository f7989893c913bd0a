"""What the released version stored opens whole: upgraded in place, or restored from a backup into either database.

These tests use only commands, pages and REST, so they hold whatever becomes of the tables. They share installations
and may run in any order: each changes only documents that no other reads afterwards.
"""

import functools
import json
import re
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, date, datetime

import pytest
from standardwebhooks import Webhook

from tests.services import wait_until
from tests.upgrade.answers import (
    ON_PAGES,
    REPORTS,
    YESTERDAY,
    Answers,
    ask_everything,
    export,
    list_documents,
)
from tests.upgrade.company import ADA, ADMIN, LEAD, Browser, Company, find, open_api, sync
from tests.upgrade.versions import POSTGRESQL, SQLITE, VersionedSite, find_server


@dataclass(frozen=True)
class Route:
    origin: str
    restored_into: str = ""

    def __str__(self):
        if self.restored_into:
            return f"{self.origin} restored into {self.restored_into}"
        return f"{self.origin} in place"


ROUTES = [
    pytest.param(Route(SQLITE), marks=pytest.mark.slow),
    pytest.param(Route(SQLITE, restored_into=SQLITE), marks=pytest.mark.slow),
    pytest.param(Route(SQLITE, restored_into=POSTGRESQL), marks=pytest.mark.services),
    pytest.param(Route(POSTGRESQL), marks=pytest.mark.services),
    pytest.param(Route(POSTGRESQL, restored_into=SQLITE), marks=pytest.mark.services),
    pytest.param(Route(POSTGRESQL, restored_into=POSTGRESQL), marks=pytest.mark.services),
]

EVENT_KINDS = {
    *["added", "edited", "tracked", "review", "withdrawal", "flagged", "snoozed", "not_mine", "handed_over"],
    *["person_added", "person_deactivated", "password_set", "delegate_added", "team_joined", "team_lead_changed"],
    *["import", "policy", "token_created", "token_revoked", "channel_added", "export"],
}


@dataclass
class Installation:
    site: VersionedSite
    company: Company
    answers: Answers


def assert_same(present, earlier):
    """A later version may add fields, but changes none."""
    assert without_new_fields(present, earlier) == earlier


def without_new_fields(present, earlier):
    if isinstance(present, dict) and isinstance(earlier, dict):
        return {key: without_new_fields(present[key], earlier[key]) for key in earlier if key in present}
    if isinstance(present, list) and isinstance(earlier, list) and len(present) == len(earlier):
        return [without_new_fields(*pair) for pair in zip(present, earlier, strict=True)]
    return present


def without(row, fields):
    return {field: value for field, value in row.items() if field not in fields}


def without_first_due_dates(rows):
    """The released version gave a first review no due date."""
    return [without(row, {"due_on"}) if row.get("status") == "never_reviewed" else row for row in rows]


def read_reviews_and_statuses(api):
    """Without what a source's history adds: the text that a review saw, and what has changed since."""
    added = {"version", "reviewer", "reviewed_share", "changed_since_review", "changes", "updated_at"}
    return {
        "documents": [without(document, added - {"version"}) for document in list_documents(api)],
        "reviews": [without(review, added) for review in export(api, "reviews")],
        "events": [event for event in export(api, "history") if event["kind"] in ("review", "withdrawal")],
    }


@pytest.fixture(scope="module")
def build_released(released_code, tmp_path_factory):
    """Builds one installation on each database, however pytest orders the tests."""

    @functools.cache
    def build(database):
        folder = tmp_path_factory.mktemp("company")
        company = stack.enter_context(Company(folder))
        site = VersionedSite(folder / "site", find_server(database), released_code, **company.settings)
        stack.enter_context(site)

        company.fill(site)
        answers = ask_everything(site, company, released_code)
        site.server.kill()
        site.run("backup", folder / "backup.zip")
        return Installation(site, company, answers)

    with ExitStack() as stack:
        yield build


@pytest.fixture(scope="module", params=ROUTES, ids=str)
def route(request):
    return request.param


@pytest.fixture(scope="module")
def released(route, build_released):
    return build_released(route.origin)


@pytest.fixture(scope="module")
def upgraded(route, released, tmp_path_factory):
    company = released.company
    postgres = find_server(route.restored_into or route.origin)

    with VersionedSite(tmp_path_factory.mktemp("upgraded"), postgres, **company.settings) as site:
        if route.restored_into:
            site.env["ATTEST_SECRET_KEY"] = read_secret_key(released.site)
            assert "fails its check" not in site.run("restore", company.folder / "backup.zip").stderr
        else:
            site.copy_data_of(released.site)
            site.run("migrate")

        site.serve()
        answers = ask_everything(site, company, released.site.code, released.answers.snapshot["revision"])
        yield Installation(site, company, answers)
        assert '"level":"error"' not in site.log


def read_secret_key(site):
    return site.env.get("ATTEST_SECRET_KEY") or (site.data_folder / "secret-key").read_text().strip()


@pytest.fixture
def api(upgraded):
    with open_api(upgraded.site, upgraded.company.admin_token) as api:
        yield api


@pytest.fixture
def admin(upgraded):
    with Browser(upgraded.site) as browser:
        browser.sign_in(ADMIN)
        yield browser


def test_it_is_the_released_code_that_made_the_data(released, released_code):
    modules = released.site.run_python("import attest, scoring; print(attest.__file__, scoring.__file__)").split()
    assert modules == [str(released_code / package / "__init__.py") for package in ("attest", "scoring")]
    assert "No such command" in released.site.run("migrate", status=2).stderr
    assert ("history", "0004_log_entry") not in released.site.list_migrations()


def test_the_data_has_every_kind_of_record(released):
    events = [json.loads(line) for line in released.answers.history.splitlines()]
    assert {event["kind"] for event in events} >= EVENT_KINDS
    assert {event["outcome"] for event in events if event["kind"] == "review"} == {
        "still_current",
        "needs_changes",
        "approve",
        "retire",
        "return_to_draft",
    }
    assert {event["via"] for event in events} >= {"web", "api", "email_link", "import"}

    documents = {document["id"]: document for document in released.answers.documents[ADMIN]}
    assert "handbook/new-name.md" in documents["handbook/old-name.md"]["aliases"]
    assert "handbook/vpn.md" in documents["VPN-1"]["aliases"]
    assert documents["handbook/edited.md"]["changed_since_review"]
    assert not documents.keys() & {"handbook/untracked.md", "wiki/105"}

    with released.site.connect() as database:
        states = {key: json.loads(state) for key, state in database.execute("SELECT id, state FROM documents_entry")}
        assert {key for key in states if states[key].get("gone")} == {"handbook/tracked.md"}
        assert {key for key in states if states[key].get("flagged")} == {"VPN-1", "canteen"}

        for table in ["reminders_question", "sources_match", "sources_piece", "documents_usage", "history_issued"]:
            assert database.execute(f"SELECT 1 FROM {table}").fetchone(), table


@pytest.mark.parametrize("report", [report for report in REPORTS if report.startswith(("register", "history"))])
def test_the_register_and_the_history_are_the_same(released, upgraded, report):
    earlier = released.answers.reports[report]
    present = upgraded.answers.reports[report]
    if "as_of=2021" in report or YESTERDAY in report:
        # One was added by hand later, and one has past reviews. A first class holds for the time before it.
        earlier = [without(row, {"doc_class"}) for row in earlier if row["id"] not in ("lease", "travel")]
        present = [row for row in present if row["id"] != "travel"]
    assert earlier
    assert_same(present, without_first_due_dates(earlier))


@pytest.mark.parametrize("report", ["reviews", "strength"])
def test_each_review_is_still_listed_and_one_that_two_tables_gave_only_once(released, upgraded, report):
    reckoned = {"due_on", "timing", "days_late", "changed_since"}
    earlier = {row["event"]: without(row, reckoned) for row in released.answers.reports[report]}
    present = {row["event"]: row for row in upgraded.answers.reports[report]}

    (repeat,) = [earlier.pop(event) for event in earlier.keys() - present.keys()]
    assert (repeat["document"], repeat["reviewed_on"]) == ("travel", "2021-08-31")
    assert_same(present, earlier)


def test_the_lapses_go_by_the_days_of_the_stored_reviews(released, upgraded):
    reckoned_anew = {"travel", "VPN-1", "faq#vpn", "first"}
    earlier, present = (
        [row for row in answers.reports["lapses"] if row["document"] not in reckoned_anew]
        for answers in (released.answers, upgraded.answers)
    )
    assert earlier
    assert_same(present, earlier)

    of_policies = upgraded.answers.reports["lapses?doc_class=policy"]
    assert [row["lapsed_from"] for row in of_policies] == ["2020-08-02", "2021-07-11", "2022-03-01"]


def test_a_first_review_is_due_on_its_sources_day_or_two_weeks_after_the_upgrade(upgraded):
    due = {row["id"]: row["due_on"] for row in upgraded.answers.reports["register"]}
    assert due["first"] == "2024-05-01"
    assert 13 <= (date.fromisoformat(due["wiki/102"]) - datetime.now(UTC).date()).days <= 15


def test_the_history_keeps_its_bytes_and_gains_only_exports(released, upgraded):
    assert upgraded.answers.history.startswith(released.answers.history)
    later_events = upgraded.answers.history.removeprefix(released.answers.history).splitlines()
    assert {json.loads(event)["kind"] for event in later_events} == {"export"}


def test_the_policy_is_the_same(released, upgraded):
    assert "weekly sync" in released.answers.policy
    assert upgraded.answers.policy == released.answers.policy


def test_people_see_the_same_documents_and_queues(released, upgraded):
    assert len(released.answers.documents[ADA]) < len(released.answers.documents[ADMIN])
    for email, documents in released.answers.documents.items():
        assert_same(upgraded.answers.documents[email], without_first_due_dates(documents))
    assert all(released.answers.queues.values())
    for email, queue in released.answers.queues.items():
        assert sorted(upgraded.answers.queues[email]) == sorted(queue)


def test_retrievers_get_the_same_facts_and_factors(released, upgraded):
    for field in ("documents", "policy", "time_zone"):
        assert_same(upgraded.answers.snapshot[field], released.answers.snapshot[field])
    for field in ("factors", "unknown", "retired"):
        assert_same(upgraded.answers.factors[field], released.answers.factors[field])
    for key, earlier in released.answers.factors["explanations"].items():
        explanation = upgraded.answers.factors["explanations"][key]
        assert explanation["reason"].startswith(earlier["reason"])
        assert_same(explanation | {"reason": earlier["reason"]}, earlier)


def test_a_document_that_had_changed_or_gone_has_lost_its_share_and_a_task_has_its_day(upgraded):
    documents = {document["id"]: document for document in upgraded.answers.documents[ADMIN]}
    facts = {document["id"]: document for document in upgraded.answers.snapshot["documents"]}

    assert documents["handbook/edited.md"]["reviewed_share"] is facts["handbook/edited.md"]["reviewed_share"] is None
    assert (documents["handbook/tracked.md"]["reviewed_share"], documents["linked"]["reviewed_share"]) == (0, 1)
    assert documents["conduct"]["fix_by"]


@pytest.mark.parametrize("page", ON_PAGES, ids=" ".join)
def test_pages_still_show_what_was_stored(released, upgraded, page):
    for words in ON_PAGES[page]:
        assert words in released.answers.pages[page]
        assert words in upgraded.answers.pages[page]


def test_old_tokens_work_and_a_revoked_one_does_not(released, upgraded):
    assert upgraded.answers.tokens == released.answers.tokens

    with open_api(upgraded.site, upgraded.company.member_token) as api:
        assert api.get("documents").status_code == 200
        assert api.get("history").status_code == 403
    with open_api(upgraded.site, upgraded.company.revoked_token) as api:
        assert api.get("snapshot").status_code == 401


def test_old_passwords_work_and_preferences_stay(upgraded):
    with Browser(upgraded.site) as ada:
        ada.submit("/sign-in", status=None, email=ADA, password="not her password")
        assert ada.get("/account").status_code == 302

        ada.sign_in(ADA)
        assert 'value="3" selected' in ada.get("/account/reminders").text


def test_sessions_and_pending_uploads_outlast_an_upgrade_but_not_a_restore(route, upgraded, admin):
    with Browser(upgraded.site) as ada:
        ada.cookies["sessionid"] = upgraded.company.session
        is_signed_in = ada.get("/account").status_code == 200
    has_upload = "An upload" in admin.get(upgraded.company.pending_upload).text

    assert is_signed_in == has_upload == (not route.restored_into)


def test_a_name_in_a_table_is_still_matched_to_its_owner(admin):
    preview = admin.get(admin.upload("next-month")).text
    assert find(r'name="owner-\w+" value="([^"]+)"', preview) == LEAD


def test_an_old_digest_link_works(released, upgraded, api):
    assert "linked" in released.answers.digest_page
    assert upgraded.answers.digest_page == released.answers.digest_page

    with Browser(upgraded.site) as reader:
        reader.submit(upgraded.company.digest_link, action="still_current", document="linked")

    review = export(api, "history?document=linked")[-1]
    assert (review["outcome"], review["actor"], review["via"]) == ("still_current", ADA, "email_link")


def test_a_sent_digest_is_not_sent_again_and_its_escalation_stays_open(upgraded):
    upgraded.site.run("remind")

    assert [message["To"] for message in upgraded.company.mailbox.messages].count(ADA) == 1
    with Browser(upgraded.site) as ada:
        ada.sign_in(ADA)
        assert re.search("Nobody answers[^.]*Unanswered since", ada.read("/account/reminders"))


def test_an_old_badge_link_works(released, upgraded):
    assert "Needs changes" in released.answers.badge
    assert upgraded.answers.badge == released.answers.badge


def test_channels_deliver_with_their_stored_addresses_and_secrets(upgraded, api, admin):
    company = upgraded.company
    company.webhook.requests.clear()
    company.slack.posted.clear()

    comment = "For the webhook"
    api.post("reviews", json={"document": "printers", "outcome": "still_current", "comment": comment})
    channel = find(r'name="channel" value="(\d+)"', admin.get("/outbox/channels").text)
    admin.submit("/outbox/channels/change", channel=channel, action="test")
    upgraded.site.run("remind")

    wait_until(lambda: company.slack.posted)
    wait_until(lambda: any(comment.encode() in request.body for request in company.webhook.requests))
    for request in company.webhook.requests:
        Webhook(company.webhook_secret).verify(request.body, request.headers)
        assert b"Add remote work" not in request.body, "a delivered event was sent again"


def test_a_sync_works_with_the_stored_secrets_and_changes_nothing(upgraded, api):
    company = upgraded.company
    company.wiki.requests.clear()
    company.git_host.requests.clear()
    before = read_reviews_and_statuses(api)

    sync(upgraded.site)

    assert any(map(company.wiki.admits, company.wiki.requests))
    assert any(map(company.git_host.admits, company.git_host.requests))
    assert read_reviews_and_statuses(api) == before


def test_importing_the_same_files_again_adds_no_review_and_changes_no_status(upgraded, api):
    before = read_reviews_and_statuses(api)

    for command in upgraded.company.imports:
        upgraded.site.run(*command)

    assert read_reviews_and_statuses(api) == before


def test_a_review_from_before_can_be_withdrawn(upgraded, api, admin):
    admin.press("withdraw", "api-2", event=upgraded.company.withdrawable_review)

    assert export(api, "history?document=api-2")[-1]["kind"] == "withdrawal"
    assert export(api, "register?document=api-2")[0]["reviewed_at"] is None


def test_old_checkpoints_and_bundles_vouch_for_the_history(upgraded):
    company = upgraded.company
    bundle = upgraded.site.folder / "bundle.zip"
    checkpoint = upgraded.site.folder / "checkpoint.txt"
    checkpoint.write_text(company.checkpoint["checkpoint"])
    upgraded.site.run("export", "history", "--output", bundle)

    for earlier in (checkpoint, company.folder / "bundle.zip"):
        verified = upgraded.site.run("verify", bundle, "--checkpoint", earlier, "--key", company.checkpoint["key"])
        assert "was rewritten since your earlier checkpoint" in verified.stdout


def test_a_pack_of_the_released_history_verifies(upgraded):
    pack = upgraded.site.folder / "pack.zip"
    upgraded.site.run("export", "pack", "--from", "2000-01-01", "--to", "2099-01-01", "--output", pack)

    verified = upgraded.site.run("verify", pack, "--checkpoint", upgraded.company.folder / "bundle.zip")
    assert "The pack holds" in verified.stdout


def test_a_logged_revision_and_as_of_repeat_their_answer(upgraded, api):
    company = upgraded.company
    assert company.logged_answer["unknown"] == ["none"]
    assert_same(api.post("factors", json=company.logged_request).json(), company.logged_answer)


def test_the_released_client_works_against_this_server(released, upgraded, released_code):
    answers = upgraded.answers.client
    assert answers["module"] == str(released_code / "scoring/client.py")
    assert not answers["stale"]
    assert answers["factors"]["tiers"] > 1 > answers["factors"]["conduct"]
    assert answers["replayed"] == upgraded.company.logged_answer["factors"]
    assert answers == released.answers.client
