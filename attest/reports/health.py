"""What admins are told at the top of their queue and of the dashboard."""

from django.conf import settings
from django.http import HttpRequest

from attest.history import inspection
from attest.imports import runs
from attest.notifications import health as reminders


def notices(request: HttpRequest) -> dict[str, list[tuple[str, str]]]:
    """A context processor. Each notice comes with the page that says more."""
    if request.path not in ("/", "/dashboard") or not getattr(request.user, "is_admin", False) or settings.DEMO:
        return {}
    sentences = {"/outbox": reminders.warnings(), "/sources": runs.troubles(), "/exports/proof": [inspection.failure()]}
    return {"notices": [(text, path) for path, texts in sentences.items() for text in texts if text]}
