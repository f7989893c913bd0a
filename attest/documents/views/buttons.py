"""The buttons on the queue, on a document's page and on the page that a digest's link opens."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST

from attest.accounts.access import SignedIn
from attest.core.clock import clock
from attest.core.errors import Forbidden, Refused
from attest.core.template_tags import document_path, words
from attest.documents import decisions, register, reviews
from attest.documents.document import Document
from attest.documents.forms import ActionForm
from attest.documents.models import Entry
from attest.history.events import Actor

SNOOZE_DAYS, MAX_BULK = 30, 100


class Done(msgspec.Struct, frozen=True):
    said: str
    review: int | None = None  # its position in the log, by which it can be withdrawn


@require_POST
def act(request: SignedIn) -> HttpResponse:
    given, from_queue = pressed(request.POST), request.POST.get("from") == "queue"
    document = register.get(given["document"], Entry.objects.visible_to(request.user))
    with _refusal_as_message(request):
        done = carry_out(given, document, request.user.acting())
        context = {"done": done, "document": document, "from_queue": from_queue}
        messages.success(request, render_to_string("documents/done.html", context, request))
        return redirect("queue" if from_queue else document_path(document.id))
    request.session["typed"] = {name: given[name] for name in ("comment", "successors")}
    return redirect(document_path(document.id))


@require_POST
def confirm_several(request: SignedIn) -> HttpResponse:
    try:
        rows = [msgspec.json.decode(box, type=tuple[str, str, str]) for box in request.POST.getlist("ticked")]
    except msgspec.DecodeError:
        raise Refused("The selection could not be read.") from None
    if not 0 < len(rows) <= MAX_BULK:
        messages.error(request, f"Tick from 1 to {MAX_BULK} documents first.")
        return redirect("queue")
    done, bulk = 0, len(rows) > 1
    with transaction.atomic():
        for key, version, seen in rows:
            with _refusal_as_message(request):
                reviews.review(key, "still_current", actor=request.user.acting(), version=version, seen=seen, bulk=bulk)
                done += 1
    if done:
        messages.success(request, f"{done} marked still current{', recorded as a bulk review' if bulk else ''}.")
    return redirect("queue")


def pressed(data: QueryDict) -> dict[str, Any]:
    """The fields of an `ActionForm`."""
    if not (form := ActionForm(data)).is_valid():
        raise Refused(" ".join(f"{field}: {errors[0]}" for field, errors in form.errors.items()))
    return form.cleaned_data


def carry_out(given: dict[str, Any], document: Document, actor: Actor) -> Done:
    key, name = document.id, f"“{document.name}”"
    match given["action"]:
        case "snooze":
            until = decisions.snooze(key, SNOOZE_DAYS if given["days"] is None else given["days"], actor=actor)
            return Done(f"No reminders about {name} until {until.day} {until:%B}. Its status stays as it is.")
        case "not_mine":
            owner = decisions.disown(key, actor=actor, new_owner=given["owner"], comment=given["comment"])
            return Done(f"{name} is now with {owner or 'the fallback owner'}.")
        case "flag":
            decisions.flag(key, actor=actor, comment=given["comment"])
            return Done("Thank you. Its owner will be asked to look at it.")
        case "track":
            decisions.track({key: (given["owner"], clock().today)}, actor=actor)
            return Done(f"{name} is tracked, and awaits its first review.")
        case "withdraw":
            reviews.withdraw(key, given["event"], actor=actor)
            return Done(f"The review of {name} is withdrawn. The history keeps both entries.")
        case outcome:
            receipt = reviews.review(
                key,
                outcome,
                actor=actor,
                comment=given["comment"],
                superseded_by=[line.strip() for line in given["successors"].splitlines() if line.strip()],
                version=given["version"],
                seen=given["seen"],
            )
            return Done(f"Recorded for {name}: {words(outcome).lower()}.", receipt.event)


@contextmanager
def _refusal_as_message(request: SignedIn) -> Iterator[None]:
    """Someone who may not do it at all gets a page that says so instead."""
    try:
        yield
    except Forbidden:
        raise
    except Refused as refusal:
        messages.error(request, str(refusal))
