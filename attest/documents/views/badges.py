"""A picture of a document's status for its source page. The address is signed, and the picture names nobody."""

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
from attest.documents.lookup import find_document
from attest.documents.models import Document

GREEN = "#176338"
AMBER = "#7d4e00"
RED = "#a62a21"
GREY = "#56635f"
COLOURS = {"current": GREEN, "due_soon": GREEN, "lapsed": RED, "needs_changes": AMBER}


def badge_path(document: Document) -> str:
    return reverse("badge", query={"key": _signer().sign_object(document.public_id)})


@login_not_required
@cache_control(max_age=300)
def badge(request: HttpRequest) -> HttpResponse:
    document = _signed_document(request.GET.get("key", ""))
    if document is None:
        raise NotFound("There is no such badge.")

    now = clock()
    status = document.status(now.today)
    text = words(status)
    if document.reviewed_at and document.base_status == "current":
        day = date_text(now.local(document.reviewed_at))
        text = f"Lapsed: last reviewed {day}" if status == "lapsed" else f"Reviewed {day}"
    context = {"text": text, "colour": COLOURS.get(status, GREY), "width": round(len(text) * 6.7) + 22}
    return HttpResponse(render_to_string("documents/badge.svg", context), "image/svg+xml")


def _signed_document(key: str) -> Document | None:
    try:
        return find_document(_signer().unsign_object(key))
    except BadSignature:
        return None


def _signer() -> Signer:
    return Signer(salt="badge", sep=".")
