"""What admins are warned of at the top of their queue and of the dashboard."""

from typing import NamedTuple

from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone

from attest.accounts.auth import overage
from attest.background import heartbeats
from attest.history import inspection
from attest.imports import runs
from attest.notifications import health
from attest.reports import clock_check

PATHS_WITH_NOTICES = ("/", "/dashboard")


class Notice(NamedTuple):
    text: str
    path: str  # of the page that says more


def admin_notices(request: HttpRequest) -> dict[str, list[Notice]]:
    if settings.DEMO or request.path not in PATHS_WITH_NOTICES:
        return {}
    if not getattr(request.user, "is_admin", False):
        return {}

    notices = [Notice(text, "/doctor") for text in heartbeats.list_warnings()]
    notices += [Notice(text, "/outbox") for text in health.list_warnings()]
    notices += [Notice(text, "/sources") for text in runs.list_warnings()]
    notices += [Notice(text, "/clock") for text in clock_check.list_warnings()]
    notices += [Notice(text, "/people") for text in overage.list_warnings(timezone.now())]
    history_problem = inspection.latest_problem()
    if history_problem:
        notices.append(Notice(history_problem, "/exports/proof"))
    return {"notices": notices}
