"""Asks an installation of either version for all that it shows of its data."""

import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote_plus

from tests.upgrade.company import ADA, ADMIN, AUDITOR, BOB, LEAD, LEAVER, Browser, open_api
from tests.upgrade.versions import VersionedSite

YESTERDAY = f"{datetime.now(UTC) - timedelta(1):%F}"
REPORTS = [
    "register",
    f"register?as_of={YESTERDAY}",
    "register?as_of=2021-06-01",
    "register?as_of=2099-01-01",
    "register?team=%23people",
    "reviews",
    "lapses",
    "lapses?doc_class=policy",
    "strength",
    "history?document=travel",
    "history?document=handbook/new-name.md",
]

# What only a page shows, and to whom.
ON_PAGES = {
    (ADMIN, "/people"): ["Mara Lindqvist", AUDITOR, LEAVER, "nobody@example.org"],
    (ADMIN, f"/people/person?email={LEAVER}"): ["Reactivate"],
    (ADMIN, "/people/teams"): ["#people", LEAD, "#ops"],
    (ADMIN, "/sources"): ["register.csv", "handbook", "wiki", "runbooks", "confirmed.csv"],
    (ADMIN, "/sources/source?name=wiki"): ["5 added", "1 forgotten"],
    (ADMIN, "/outbox"): [ADA, "need your review"],
    (ADMIN, "/outbox/channels"): ["#people", "Slack"],
    (ADMIN, "/outbox/webhooks"): ["127.0.0.1", "Reviews and withdrawals"],
    (ADMIN, "/policy/versions"): ["Our own rules"],
    (ADMIN, "/policy/shadow"): ["the profile support", "Running"],
    (ADMIN, "/triage/audit?class=meeting_notes"): ["2 left in the sample"],
    (ADMIN, "/triage/audit"): ["1 of 2", "Weekly sync 2"],
    (ADMIN, "/triage/documents"): ["Price list", "12,345"],
    (ADMIN, "/documents/view?id=VPN-1"): ["The gateway has moved", "VPN access (2019)"],
    (ADMIN, "/documents/view?id=badges"): ["Corrected by hand", "Answered by a review", "Geprüft."],
    (BOB, "/documents/view?id=handbook/tracked.md"): ["no longer in its source"],
    (BOB, "/documents/view?id=canteen"): ["A reader has flagged it"],
    (ADA, "/account"): [AUDITOR],
    (ADA, "/account/reminders"): ["Nobody answers", "Unanswered since"],
    (ADA, "/?snoozed"): ["Leave questions"],
}

USE_THE_CLIENT = """
import json, sys
import scoring.client

url, token, logged_request = sys.argv[1:]
with scoring.client.Client(url, token, timeout=60) as client:
    present = client.factors(["conduct", "trips", "faq#vpn#chunk3", "tiers"])
    ranked = client.rerank([("vpn-2019", 3), ("parking", 2.1), ("tiers", 2)], add_successors=True)
    answers = {
        "module": scoring.client.__file__,
        "stale": present.stale,
        "factors": present.factors,
        "ranked": [result.id for result in ranked.results],
        "replayed": client.factors(**json.loads(logged_request)).factors,
    }
print(json.dumps(answers))
"""


@dataclass
class Answers:
    """All that a site says of its data, before any test has changed it."""

    reports: dict
    documents: dict
    snapshot: dict
    factors: dict
    queues: dict
    pages: dict
    badge: str
    digest_page: list
    client: dict
    policy: str
    tokens: str
    history: bytes


def ask_everything(site, company, released_code, revision=None):
    """Factors are those of `revision`, by default the latest."""
    with open_api(site, company.admin_token) as api, open_api(site, company.member_token) as member_api:
        history = api.get("exports/history?format=jsonl").raise_for_status().content
        reports = {report: export(api, report) for report in REPORTS}
        documents = {ADMIN: list_documents(api), ADA: list_documents(member_api)}

    with Browser(site) as admin, Browser(site) as ada, Browser(site) as bob, Browser(site) as stranger:
        browsers = {ADMIN: admin, ADA: ada, BOB: bob}
        for email, browser in browsers.items():
            browser.sign_in(email)
        pages = {(email, path): browsers[email].read(path) for email, path in ON_PAGES}
        queues = {email: list_documents_on(browser, "/") for email, browser in browsers.items()}
        badge = stranger.read(company.badge)
        digest_page = list_digest_documents(stranger, company.digest_link)

    with open_api(site, company.service_token) as api:
        snapshot = api.get("snapshot").raise_for_status().json()
        snapshot["documents"].sort(key=lambda document: document["id"])
        keys = []
        for document in snapshot["documents"]:
            keys += [document["id"], document.get("url", "none"), *document.get("aliases", [])]
        # As a replay, which leaves the usage counts alone and is answered from the tables.
        request = {"ids": keys, "explain": True, "as_of": "2099-01-01", "revision": revision or snapshot["revision"]}
        factors = api.post("factors", json=request).raise_for_status().json()

    with VersionedSite(site.folder / "retriever", code=released_code) as retriever:
        printed = retriever.run_python(
            USE_THE_CLIENT, site.url, company.service_token, json.dumps(company.logged_request)
        )

    return Answers(
        reports=reports,
        documents=documents,
        snapshot=snapshot,
        factors=factors,
        queues=queues,
        pages=pages,
        badge=badge,
        digest_page=digest_page,
        client=json.loads(printed),
        policy=site.run("policy", "show").stdout,
        tokens=site.run("token", "list").stdout,
        history=history,
    )


def export(api, report):
    separator = "&" if "?" in report else "?"
    response = api.get(f"exports/{report}{separator}format=jsonl").raise_for_status()
    return [json.loads(line) for line in response.content.splitlines()]


def list_documents(api):
    page = api.get("documents").raise_for_status().json()
    assert page["next"] is None
    return page["documents"]


def list_documents_on(browser, path):
    """The ids of the documents that a page has buttons for, in order."""
    markup = browser.get(path).raise_for_status().text
    return list(dict.fromkeys(re.findall(r'name="document" value="([^"]+)"', markup)))


def list_digest_documents(browser, link):
    """The released page has them all. Today's has one at a time, and links to each at its end."""
    markup = browser.get(f"{link}&end=1").raise_for_status().text
    linked = {unquote_plus(public_id) for public_id in re.findall(r'&amp;id=([^"&]+)', markup)}
    return sorted(linked.union(list_documents_on(browser, link)))
