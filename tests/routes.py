"""Every route, who may use it, and a scene in which each has something to show."""

from typing import NamedTuple

from django.core.files.uploadedfile import SimpleUploadedFile

from attest.accounts.auth import links
from attest.accounts.selectors import get_person
from attest.demo.seed import seed
from attest.documents import policies
from attest.documents.actions import snoozes
from attest.documents.actions.policy import apply_policy
from attest.documents.models import Document
from attest.documents.views import badges
from attest.history.events import OPERATOR
from attest.history.log import head
from attest.imports.models import Source
from attest.imports.uploads import actions as uploads
from attest.notifications import links as digest_links
from attest.notifications.models import Channel, DigestItem, Message

ADMINS = {"admin"}
AUDITORS = {"auditor", *ADMINS}
OWNERS = {"owner", *ADMINS}
SIGNED_IN = {"member", "owner", *AUDITORS}
SCOPES = {
    "factors:read",
    "documents:read",
    "documents:write",
    "reviews:write",
    "flags:write",
    "history:read",
    "metrics:read",
}
ANYONE = {"stranger", "deactivated", "email_link", *SIGNED_IN, *SCOPES}
ADMIN, OWNER, AUDITOR, DOCUMENT = "mara@example.org", "tomas@example.org", "noor@example.org", "finance/travel"


class Route(NamedTuple):
    """With `data` the request is a POST. `{names}` in the address are filled from the scene."""

    address: str
    allowed: set[str]
    data: dict | None = None
    page: bool = True


ROUTES = [
    Route("/healthz", ANYONE, page=False),
    Route("/readyz", ANYONE, page=False),
    Route("/doctor", ADMINS),
    Route("/doctor/echo", ANYONE, page=False),
    Route("/metrics", {"metrics:read"}, page=False),
    Route("/sign-in", ANYONE),
    Route("/sign-in/code", ANYONE, page=False),
    Route("{sign_in_link}", ANYONE),
    Route("/sign-in/oidc", set(), page=False),  # there is no provider here
    Route("/sign-in/oidc/callback", set(), page=False),
    Route("/sign-out", ANYONE, {}),
    Route("{badge}", ANYONE, page=False),
    Route("/badge.svg?key=guessed", set(), page=False),
    Route("/review", {"email_link"}),
    Route("/review", {"email_link"}, {"document": DOCUMENT, "action": "snooze"}),
    Route("/", SIGNED_IN),
    Route("/demo", SIGNED_IN),
    Route("/dashboard", SIGNED_IN),
    Route("/dashboard/key?key=/srv/travel&source=finance", SIGNED_IN),
    Route("/documents", SIGNED_IN),
    Route(f"/documents/view?id={DOCUMENT}", SIGNED_IN),
    Route("/documents/view?id=api/limits", AUDITORS),
    Route(f"/queue/review?id={DOCUMENT}", OWNERS),
    Route("/queue/review?end", SIGNED_IN),
    Route("/queue/review", OWNERS, {"document": DOCUMENT, "action": "still_current"}),
    *(Route(f"/suggestions/{kind}?q=a", SIGNED_IN, page=False) for kind in ("owners", "people", "documents")),
    Route("/documents/add", SIGNED_IN),
    Route(f"/documents/edit?id={DOCUMENT}", OWNERS),
    Route("/documents/act", OWNERS, {"document": DOCUMENT, "action": "still_current"}),
    Route("/documents/act", SIGNED_IN, {"document": DOCUMENT, "action": "flag"}),
    Route("/documents/undo", {"owner"}, {"event": "{own_event}"}),
    Route("/documents/confirm-several", OWNERS, {"ticked": f'["{DOCUMENT}", "1", "None"]'}),
    *(Route(f"/account{tab}", SIGNED_IN) for tab in ("", "/tokens", "/reminders")),
    *(Route(f"/exports{tab}", AUDITORS) for tab in ("", "/register", "/history", "/reviews", "/lapses", "/strength")),
    Route("/exports", AUDITORS, {"from": "2020-01-01", "to": "2020-12-31"}),
    Route("/exports/register", AUDITORS, {"format": "csv"}),
    Route("/clock", ADMINS),
    Route("/clock", ADMINS, {}),
    Route("/exports/proof", AUDITORS),
    Route("/exports/key", AUDITORS, page=False),
    Route("/exports/checkpoint", AUDITORS, {}),
    *(Route(f"/policy{tab}", AUDITORS) for tab in ("", "/versions", "/shadow", f"/why?a={DOCUMENT}&b=api/limits")),
    Route("/policy/edit", ADMINS),
    Route("/policy/curves", ADMINS, {"policy": ""}),
    Route("/policy/shadow", ADMINS, {"stop": ""}),
    *(Route(f"/people{tab}", ADMINS) for tab in ("", "/teams", "/tokens", "/team?name=%23platform")),
    Route(f"/people/person?email={OWNER}", ADMINS),
    *(Route(f"/outbox{tab}", ADMINS) for tab in ("", "/channels", "/webhooks")),
    Route("/outbox/retry", ADMINS, {}),
    Route("/outbox/channels/change", ADMINS, {"channel": "{channel}", "action": "off"}),
    *(Route(f"/sources{tab}", ADMINS) for tab in ("", "/source?name=docs", "/connect?kind=git", "/links", "/upload")),
    Route("/sources/upload/{upload}", ADMINS),
    Route("/sources/sync?name=docs", ADMINS, {}),
    Route("/sources/show-changes?name=docs", ADMINS, {}),
    Route("/sources/config?name=docs", ADMINS, {}),
    Route("/sources/remove?name=docs", ADMINS, {}),
    *(Route(f"/triage{tab}", ADMINS) for tab in ("", "/audit", "/documents")),
    Route("/api/docs", SIGNED_IN),
    Route("/api/v1/schema", SIGNED_IN | SCOPES, page=False),
    Route("/api/v1/factors?id=a", {"factors:read"}, page=False),
    Route("/api/v1/factors", {"factors:read"}, {"ids": []}),
    Route("/api/v1/rerank", {"factors:read"}, {"results": []}),
    Route("/api/v1/snapshot", {"factors:read"}, page=False),
    Route("/api/v1/usage", {"factors:read"}, {"asked": 0, "unknown": 0, "documents": {}}),
    Route("/api/v1/documents", {"documents:read"}, page=False),
    Route("/api/v1/documents/bulk", {"documents:write"}, {"documents": []}),
    Route("/api/v1/reviews", {"reviews:write"}, {"document": DOCUMENT, "outcome": "still_current"}),
    Route("/api/v1/flags", {"flags:write"}, {"document": DOCUMENT}),
    Route("/api/v1/queue", {"documents:read"}, page=False),
    *(Route(f"/api/v1/{rest}", {"history:read"}, page=False) for rest in ("history", "checkpoint", "exports/register")),
    Route("/api/v1/exports/pack?from=2020-01-01&to=2020-12-31", {"history:read"}, page=False),
]
PAGES = [route for route in ROUTES if route.page and route.data is None]


def set_scene():
    """The demo, and a little of everything that it lacks. Returns the values for the routes' `{names}`."""
    seed()
    admin = get_person(ADMIN)
    apply_policy(policies.text() + '[[rules]]\ndoc_class = "runbook"\npath_prefix = "ops/"\n', actor=OPERATOR)
    repository = "https://git.example.org/docs.git"
    Source.objects.create(name="docs", location=repository, kind="git", settings={"url": repository})
    table = SimpleUploadedFile("register.csv", b"id,owner,reviewed_at\nwelcome,Mara Lindqvist,TBD\n")
    digest = Message.objects.create(kind="digest", to=OWNER, route="email")
    DigestItem.objects.create(message=digest, document=Document.objects.get(public_id=DOCUMENT), position=0)
    snoozes.snooze(DOCUMENT, 1, actor=get_person(OWNER).acting())
    snoozes.end_snooze(DOCUMENT, actor=get_person(OWNER).acting())
    return {
        "own_event": head().length - 1,
        "sign_in_link": "/" + links.create_for_person(admin, actor=OPERATOR).split("/", 3)[3],
        "badge": badges.badge_path(Document.objects.get(public_id=DOCUMENT)),
        "key": digest_links.build_url(digest).partition("key=")[2],
        "upload": uploads.store(table, admin).pk,
        "channel": Channel.objects.create(kind="webhook", host="audit.example.org", topic="reviews").pk,
    }
