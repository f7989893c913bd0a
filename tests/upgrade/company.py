"""An invented company that has used every feature of the released version, by its commands, pages and REST API."""

import html
import re
from contextlib import ExitStack
from urllib.parse import urlsplit

import httpx

from tests.connectors import git_hosts, tenants
from tests.notifications.servers import Server, Slack
from tests.services import Mailbox, wait_until

ADMIN = "mara@example.org"
ADA = "ada@example.org"
AUDITOR = "iris@example.org"
BOB = "bob@example.org"
LEAD = "lena@example.org"
LEAVER = "gus@example.org"
PASSWORD = "a long and unusual password"

# The first imports and the digest are this old, so that there is a past to ask about and an escalation is open.
DAYS_IN_USE = 3
SCOPES = ["factors:read", "documents:read", "documents:write", "reviews:write", "history:read", "metrics:read"]

REGISTER = """\
id,title,url,aliases,doc_class,owner,delegates,approval_state,reviewed_at,review_interval,next_review_on,updated_at,\
version,family,version_state,superseded_by
travel,Außendienst,https://wiki.example.org/travel?b=2&a=1,expenses;trips,policy,ada@example.org,bob@example.org,,\
2021-08-31,6 months,,,7,,,
conduct,"=Code of ""conduct"" 😀",,,policy,#people,,approved,2022-06-15,never,,,,,,
faq#vpn,VPN questions,,,,ada@example.org,,,2023-03-01,,,,,,,
faq#leave,Leave questions,,,,ada@example.org,,,2023-04-01,,,,,,,
ignored,Nobody answers,,,,ada@example.org,,,2020-01-01,,,,,,,
linked,Answered by link,,,,ada@example.org,,,2020-02-01,,,,,,,
VPN-1,VPN in the register,https://docs.example.org/vpn,,runbook,bob@example.org,,,2023-01-10,1 year,,,,,,
vpn-2019,VPN access (2019),,,runbook,bob@example.org,,retired,2019-05-17,,,,,,,VPN-1;faq#vpn
api-1,API 1,,,api_reference,bob@example.org,,,,,,2024-01-01,1,api,superseded,
api-2,API 2,,,api_reference,bob@example.org,,,,,,2025-01-01,2,api,current,
tiers,Four tiers,,,,bob@example.org,,draft,,,,2024-09-16,,,,
proposal,A proposal,,,,bob@example.org,,draft,,,,,,,,
first,Awaits its first review,,,,bob@example.org,,,,,2024-05-01,,,,,
prices,Price list,,,pricing,,,,,,,2025-11-01,,,,
fax,Fax machines,,,,bob@example.org,,,2020-03-01,,,,,,,
badges,Door badges,,,,bob@example.org,,,2024-03-01,,,,,,,
parking,Parking,,,,bob@example.org,,,2024-04-01,,,,,,,
canteen,Canteen,,,,bob@example.org,,,2024-05-01,,,,,,,
printers,Printers,,,,gus@example.org,,,2022-05-01,,,,,,,
stand-in,No account,,,,nobody@example.org,#people,,2022-06-01,,,,,,,
notes-1,Weekly sync 1,,,,,,,,,,2025-01-06,,,,
notes-2,Weekly sync 2,,,,,,,,,,2025-01-13,,,,
notes-3,Weekly sync 3,,,,,,,,,,2025-01-20,,,,
"""
PAST_REVIEWS = """\
id,reviewed_at,reviewed_by,outcome,comment
travel,2020-02-01,Ada,approve,First edition
travel,2020-09-15,Ada,needs_changes,Rates are old
travel,2021-08-31,Ada,still_current,
expenses,2021-01-10,Bob,still_current,By its alias
faq#vpn,2023-09-01,,still_current,Later than the register
"""
POLICY = """\
states.draft = 0.6
review.four_eyes = ["contract"]
review.class_intervals.runbook = "6 months"

[profiles.support]
queries = ['outage']
classes.runbook.max_boost = 0.3

[[rules]]
doc_class = "meeting_notes"
title_pattern = '^weekly sync'
"""
# These order the queues. They are far apart, so that the tests' own few requests move nothing.
RETRIEVALS = {
    "prices": 12_345,
    "ignored": 1_000,
    "faq#vpn": 900,
    "conduct": 800,
    "parking": 700,
    "VPN-1": 600,
    "handbook/old-name.md": 500,
}
UPLOAD = "id,title,owner,reviewed_at\n{name},An upload,The Boss,2024-02-02\n"


def make_page(title, *keys, text="Text."):
    return "\n".join(["---", f"title: {title}", *keys, "---", f"{title}. {text}", ""])


def find(pattern, text):
    match = re.search(pattern, text)
    assert match, f"{pattern} is not in: {text}"
    return html.unescape(match[1])


def strip_markup(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def open_api(site, token):
    return httpx.Client(base_url=f"{site.url}/api/v1/", headers={"Authorization": f"Bearer {token}"}, timeout=60)


class Browser(httpx.Client):
    """Someone on the served site's pages."""

    def __init__(self, site):
        super().__init__(base_url=site.url, timeout=60)

    def submit(self, path, status=302, files=None, **fields):
        if "csrftoken" not in self.cookies:
            self.get("/sign-in")
        response = self.post(path, data=fields, files=files, headers={"X-CSRFToken": self.cookies["csrftoken"]})
        assert status in (None, response.status_code), strip_markup(response.text)
        return response

    def sign_in(self, email):
        self.submit("/sign-in", email=email, password=PASSWORD)

    def press(self, action, document, **fields):
        self.submit("/documents/act", action=action, document=document, **fields)

    def read(self, path):
        return strip_markup(self.get(path).raise_for_status().text)

    def upload(self, name):
        """Returns the address of the upload's preview."""
        table = (f"{name}.csv", UPLOAD.format(name=name))
        return self.submit("/sources/upload", files={"table": table}).headers["Location"]


class Company(ExitStack):
    """Its files and the servers around its installation. `fill` notes what its people then hold: tokens and links."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.handbook = git_hosts.Repository(folder / "handbook")
        self.runbooks = git_hosts.Repository(folder / "runbooks")
        self.git_host = self.enter_context(git_hosts.Https(self.runbooks))
        self.wiki = self.enter_context(tenants.DataCenter())
        self.webhook = self.enter_context(Server())
        self.slack = self.enter_context(Slack())
        self.mailbox = Mailbox()
        self.callback(self.mailbox.stop)

        self.settings = {
            "ATTEST_BASE_URL": "http://attest.example.org",
            "ATTEST_EMAIL_URL": self.mailbox.url,
            "ATTEST_ESCALATE_AFTER_DAYS": str(DAYS_IN_USE - 1),
            "ATTEST_PRIVATE_HOSTS": "127.0.0.1",
            "ATTEST_TIME_ZONE": "Europe/Berlin",
            "GIT_SSL_CAINFO": str(self.git_host.certificate),
            "HTTPS_PROXY": "",
            "https_proxy": "",
        }
        self.imports = [
            ["import", folder / "register.csv", "--complete"],
            ["import", folder / "handbook", "--base-url", "https://docs.example.org"],
            ["import", folder / "reviews.csv", "--reviews"],
        ]

    def fill(self, site):
        """Leaves the site serving."""
        self._use_the_first_day(site)
        self.admin_token = site.token(*SCOPES, user=ADMIN)
        self.service_token = site.token("factors:read")
        self.member_token = site.token("documents:read", "reviews:write", user=ADA)
        self.revoked_token = site.run("token", "create", "leaked", "--scope", "factors:read").stdout.strip()
        site.run("token", "revoke", "leaked")
        site.serve()

        with Browser(site) as bob:
            self._set_password(site, bob, BOB)

        with Browser(site) as admin, Browser(site) as ada, open_api(site, self.admin_token) as api:
            self._set_password(site, admin, ADMIN)
            self._set_password(site, ada, ADA)
            self._add_channels(admin)
            self._connect_sources(site, admin)
            self._log_an_answer(api)
            self._review(api, admin, ada)
            self._decide(admin, ada)
            self._change_the_files(site, api)
            self._upload(admin)
            self._triage(admin, api)
            self.badge = find(r'src="(/badge\.svg[^"]+)"', admin.get("/documents/view?id=faq%23vpn").text)
            self.session = ada.cookies["sessionid"]
            self.checkpoint = api.get("checkpoint").json()

        site.run("export", "history", "--output", self.folder / "bundle.zip")
        site.run("remind")

    def _use_the_first_day(self, site):
        (self.folder / "register.csv").write_text(REGISTER, "utf-8")
        (self.folder / "reviews.csv").write_text(PAST_REVIEWS)
        (self.folder / "policy.toml").write_text(POLICY)
        self.handbook.commit(
            {
                "vpn.md": make_page("VPN", "reviewed_at: 2024-02-01"),
                "old-name.md": make_page("Laptops", f"owner: {BOB}", "reviewed_at: 2024-03-01"),
                "edited.md": make_page("Edited", "owners: ['#people', bob@example.org]", "reviewed_at: 2024-04-01"),
                "tracked.md": make_page("Will be gone", f"owner: {BOB}", "reviewed_at: 2024-05-01"),
                "untracked.md": make_page("Will be forgotten"),
                "adr-1.md": make_page("Old decision", "status: accepted"),
                "adr-2.md": make_page("New decision", "status: accepted", "supersedes: adr-1.md"),
            }
        )

        commands = [
            ["user", "add", ADMIN, "--role", "admin", "--name", "Mara Lindqvist"],
            ["user", "add", AUDITOR, "--role", "auditor"],
            ["team", "add", "#people", ADA, LEAD, LEAVER],
            *self.imports,
            ["policy", "apply", self.folder / "policy.toml", "--comment", "Our own rules"],
            ["remind"],
        ]
        for command in commands:
            site.run_days_ago(DAYS_IN_USE, *command)

        (digest,) = [message for message in self.mailbox.messages if message["To"] == ADA]
        self.digest_link = find(r"(/review\?key=\S+z)", digest.get_body("plain").get_content())

    def _set_password(self, site, browser, email):
        link = site.run("user", "link", email).stdout.strip()
        browser.submit(urlsplit(link).path)
        browser.submit("/account", do="password", password=PASSWORD)

    def _add_channels(self, admin):
        admin.submit("/outbox/channels", team="#people", kind="slack", url=f"{self.slack.url}/services/people")
        page = admin.submit("/outbox/webhooks", status=200, url=self.webhook.url, topic="reviews")
        self.webhook_secret = find(r"(whsec_[\w+/=]+)", page.text)

    def _connect_sources(self, site, admin):
        self.runbooks.commit({"README.md": "# Outside the folder"})
        self.runbooks.git("switch", "--create", "live")
        self.runbooks.commit({"pages/restart.md": make_page("Restart", "reviewed_at: 2025-02-01")})
        self.runbooks.git("switch", "main")

        only_when_asked = {"schedule": 0, "secret": tenants.SECRET}
        admin.submit(
            "/sources/connect?kind=confluence_data_center",
            name="wiki",
            url=self.wiki.web,
            parts="ENG",
            **only_when_asked,
        )
        admin.submit(
            "/sources/connect?kind=git",
            name="runbooks",
            url=self.git_host.settings["url"],
            branch="live",
            folder="pages",
            base_url="https://runbooks.example.org",
            default_owner=BOB,
            **only_when_asked,
        )
        self.wiki.put(201, title="In another space", space="HR")
        sync(site)

        self.wiki.delete(105)
        self.wiki.rename(103, "On call, renamed")
        sync(site)

    def _log_an_answer(self, api):
        """A retriever's log, from before documents were reviewed, renamed and forgotten."""
        ids = ["travel", "trips", "faq#vpn", "tiers", "VPN-1", "handbook/old-name.md", "handbook/untracked.md", "none"]
        revision = api.get("snapshot").json()["revision"]
        answer = api.post("factors", json={"ids": ids, "explain": True, "min_revision": revision}).json()
        self.logged_request = {"ids": ids, "explain": True, "revision": answer["revision"], "as_of": answer["as_of"]}
        self.logged_answer = answer

    def _review(self, api, admin, ada):
        def review(document, outcome, **fields):
            response = api.post("reviews", json={"document": document, "outcome": outcome, **fields})
            return response.raise_for_status().json()["event"]

        ada.press("flag", "badges", comment="Answered by a review")
        review("badges", "still_current", comment="Geprüft.\nTwice.")
        review("tiers", "approve")
        review("conduct", "needs_changes", comment="Add remote work")
        review("fax", "retire", superseded_by=["travel", "conduct"])
        review("parking", "return_to_draft")
        review("handbook/edited.md", "still_current")
        self.withdrawable_review = review("api-2", "still_current")

        ada.press("flag", "canteen", comment="Open again after a withdrawal")
        admin.press("withdraw", "canteen", event=review("canteen", "still_current"))
        admin.press("withdraw", "first", event=review("first", "retire"))
        ada.press("flag", "VPN-1", comment="The gateway has moved")

        ada.press("still_current", "travel", comment="By its owner")
        ada.submit(self.digest_link, action="needs_changes", document="faq#vpn", comment="By the digest's link")

    def _decide(self, admin, ada):
        ada.press("snooze", "faq#leave", days=20)
        ada.submit("/account", do="delegate", email=AUDITOR)
        ada.submit("/account/reminders", weekday=3)

        admin.press("track", "wiki/102", owner="#ops")
        admin.press("not_mine", "proposal", owner=LEAD, comment="Hers now")
        admin.submit("/people/team?name=%23people", do="lead", email=LEAD)
        admin.submit(f"/people/person?email={LEAVER}", do="deactivate", heir="#people")
        admin.submit("/sources/links", links="https://intranet.example.org/pasted", owner=BOB)

        fields = {"owner": BOB, "version_state": "current"}
        admin.submit("/documents/add", id="lease", title="Office lease", given_class="contract", **fields)
        admin.submit("/documents/edit?id=badges", title="Corrected by hand", review_interval="2 years", **fields)

    def _change_the_files(self, site, api):
        self.handbook.git("mv", "old-name.md", "new-name.md")
        edited = (self.handbook.folder / "edited.md").read_text() + "More text.\n"
        self.handbook.commit({"edited.md": edited, "tracked.md": None, "untracked.md": None}, at="2025-06-01T12:00:00Z")
        site.run(*self.imports[1])

        document = {"id": "from-rest", "owner": BOB, "reviewed_at": "2025-01-01T23:30:00Z"}
        api.post("documents/bulk", json={"documents": [document]}).raise_for_status()

    def _upload(self, admin):
        preview = admin.upload("confirmed")
        page = admin.get(preview).text
        owner_field = find(r'name="(owner-\w+)"', page)
        admin.submit(preview, confirm=find(r'name="confirm" value="(\w+)"', page), **{owner_field: LEAD})
        self.pending_upload = admin.upload("pending")

    def _triage(self, admin, api):
        audit = "/triage/audit?class=meeting_notes"
        admin.submit(audit, draw="")
        admin.submit(audit, document="notes-1", actual="meeting_notes")
        admin.submit(audit, document="notes-2", actual="runbook")

        admin.submit("/policy/shadow", profile="support", hours=48)
        usage = {"asked": 20_000, "unknown": 100, "documents": RETRIEVALS}
        api.post("usage", json=usage).raise_for_status()


def sync(site):
    """Syncs every connected source, and returns what the command printed. The server may be at one already."""

    def try_to_sync():
        done = site.run("sync")
        if "another process" in done.stderr:
            return None
        return done.stdout

    return wait_until(try_to_sync)
