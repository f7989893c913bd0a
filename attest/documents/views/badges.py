"""A picture of a document's status for its source page. The address is signed, and the picture names nobody."""

from urllib.parse import urlencode

from django.contrib.auth.decorators import login_not_required
from django.core.signing import BadSignature, Signer
from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import date as date_text
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.cache import cache_control

from attest.core.clock import clock
from attest.core.errors import NotFound
from attest.core.template_tags import words
from attest.documents import policies, register
from attest.documents.document import Document

GREEN, AMBER, RED, GREY = "#176338", "#7d4e00", "#a62a21", "#56635f"
COLOURS = {"current": GREEN, "due_soon": GREEN, "lapsed": RED, "needs_changes": AMBER}


def path(document: Document) -> str:
    return f"{reverse('badge')}?{urlencode({'key': _signer().sign_object(document.id)})}"


@login_not_required
@cache_control(max_age=300)
def badge(request: HttpRequest) -> HttpResponse:
    try:
        document = register.get(_signer().unsign_object(request.GET.get("key", "")))
    except (BadSignature, NotFound):
        raise NotFound("There is no such badge.") from None
    now = clock()
    text = words(status := policies.current().status(document, now))
    if document.reviewed_at and status in ("current", "due_soon", "lapsed"):
        day = date_text(now.local(document.reviewed_at))
        text = f"Lapsed: last reviewed {day}" if status == "lapsed" else f"Reviewed {day}"
    context = {"text": text, "colour": COLOURS.get(status, GREY), "width": round(len(text) * 6.7) + 22}
    return HttpResponse(render_to_string("documents/badge.svg", context), "image/svg+xml")


def _signer() -> Signer:
    return Signer(salt="badge", sep=".")
