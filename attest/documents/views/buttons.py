"""The buttons on the queue, on a document's page and on the review page."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import msgspec
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.template.defaultfilters import date as date_text
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.text import Truncator
from django.views.decorators.http import require_POST

from attest.accounts import ownership
from attest.accounts.access import SignedInRequest
from attest.core.clock import clock
from attest.core.errors import Conflict, Forbidden, Refused
from attest.core.redirects import is_local_path
from attest.core.template_tags import document_path, words
from attest.documents import former_ids, permissions
from attest.documents.actions import editing, flags, handovers, reviews, snoozes, undo, withdrawals
from attest.documents.forms.documents import ActionForm, PositionField
from attest.documents.models import Document
from attest.documents.outcomes import DEFAULT_TIME_TO_FIX
from attest.documents.views.questions import settle_names
from attest.history.events import Actor

MAX_BULK = 100
MAX_NAME_LENGTH = 200  # a message travels in a cookie
# What a refusal on a document's page puts back into its form.
TYPED_FIELDS = ("comment", "successors", "fix_by", "days", "owner")
# The fields that only some buttons use: those buttons' actions, and what to say if another is pressed.
FIELD_USES = {
    "successors": (["retire"], "A successor goes only with “retire”."),
    "days": (["snooze"], "A number of days goes only with “snooze”."),
    "owner": (["not_mine", "track"], "A new owner goes only with handing it on, or starting to track it."),
}


class ActionResult(msgspec.Struct, frozen=True):
    message: str
    events: Sequence[int] = ()  # their positions in the log, by which they can be undone


class FixByDates(msgspec.Struct, frozen=True):
    earliest: date
    default: date
    latest: date


@require_POST
def act(request: SignedInRequest) -> HttpResponse:
    from_queue = request.POST.get("from") == "queue"
    visible = permissions.visible_to(request.user)
    key = former_ids.follow(request.POST.get("document", ""), request.POST.get("pk", ""), visible)
    document = permissions.get_document(key, visible)
    origin = _find_queue_page(request, str(document.pk)) if from_queue else document_path(document.public_id)
    try:
        fields = read_action(request.POST)
        question = settle_names(request, fields, document)
        if question is not None:
            return question
        result = perform_action(fields, document, request.user.acting())
    except Refused as refusal:
        # A row on the queue may have gone to another owner while it was open.
        if isinstance(refusal, Forbidden) and not from_queue:
            raise
        messages.error(request, str(refusal))
        if not from_queue:
            request.session["typed"] = {field: "\n".join(request.POST.getlist(field)) for field in TYPED_FIELDS}
        return redirect(origin)

    lacks_comment = from_queue and fields["action"] == "needs_changes" and not fields["comment"]
    announce(request, result, origin, ask_about=document if lacks_comment else None)
    if from_queue:
        return redirect(_find_queue_page(request, request.POST.get("next_row", "")))
    return redirect_to_document(request, document)


@require_POST
def confirm_several(request: SignedInRequest) -> HttpResponse:
    try:
        rows = [msgspec.json.decode(value, type=tuple[str, str, str]) for value in request.POST.getlist("ticked")]
        as_of = PositionField(required=False).clean(request.POST.get("as_of"))
    except (msgspec.DecodeError, ValidationError):
        raise Refused("The selection could not be read.") from None
    queue_page = _find_queue_page(request)
    if not 0 < len(rows) <= MAX_BULK:
        messages.error(request, f"Tick from 1 to {MAX_BULK} documents first.")
        return redirect(queue_page)

    actor = request.user.acting()
    bulk = len(rows) > 1
    events = []
    with transaction.atomic():
        for key, version, seen in rows:
            try:
                receipt = reviews.review(
                    key, "still_current", actor=actor, version=version, seen=seen, as_of=as_of, bulk=bulk
                )
            except Forbidden:
                raise
            except Refused as refusal:
                messages.error(request, str(refusal))
            else:
                events.append(receipt.event)

    if events:
        remark = ", recorded as a bulk review" if bulk else ""
        announce(request, ActionResult(f"{len(events)} marked still current{remark}.", events), queue_page)
    return redirect(queue_page)


@require_POST
def undo_decisions(request: SignedInRequest) -> HttpResponse:
    """Leads back to the page on which they were made."""
    try:
        positions = [PositionField().clean(value) for value in request.POST.getlist("event")]
    except ValidationError:
        raise Refused("What to undo could not be read.") from None
    if not 0 < len(positions) <= MAX_BULK:
        raise Refused(f"From 1 to {MAX_BULK} decisions can be undone at once.")

    try:
        documents = undo.undo(positions, actor=request.user.acting())
    except Conflict as conflict:
        messages.error(request, str(conflict))
        # Not to the page that it came from, as a document that was handed on may be out of reach.
        return redirect("queue")

    what = _quote_name(documents[0]) if len(documents) == 1 else f"{len(documents)} documents"
    messages.success(request, f"Undone for {what}. The history keeps both entries.")
    origin = request.POST.get("origin", "")
    return redirect(origin if is_local_path(origin) else "queue")


def announce(request: HttpRequest, result: ActionResult, origin: str, ask_about: Document | None = None) -> None:
    """Says on the next page what was done, beside a button that undoes it and leads back to `origin`."""
    context = {"result": result, "origin": origin, "ask_about": ask_about}
    messages.success(request, render_to_string("documents/done.html", context, request))


def redirect_to_document(request: SignedInRequest, document: Document) -> HttpResponse:
    """An untracked document that is given away goes out of sight."""
    if not permissions.visible_to(request.user).contains(document):
        return redirect("register")
    return redirect(document_path(document.public_id))


def describe_decision(message: str, kind: str, document: Document, actor: Actor) -> ActionResult:
    """For a decision of this kind that the actor has just made."""
    event = undo.find_undoable(document, actor)
    return ActionResult(message, [event.position] if event and event.kind == kind else [])


def offer_fix_by_dates(today: date) -> FixByDates:
    """The days that a form offers for the changes that a document needs."""
    return FixByDates(earliest=today, default=today + DEFAULT_TIME_TO_FIX, latest=today + reviews.MAX_TIME_TO_FIX)


def read_action(data: QueryDict) -> dict[str, Any]:
    """The fields of an `ActionForm`."""
    form = ActionForm(data)
    if not form.is_valid():
        raise Refused(" ".join(f"{words(field)}: {errors[0]}" for field, errors in form.errors.items()))
    return form.cleaned_data


def perform_action(fields: dict[str, Any], document: Document, actor: Actor) -> ActionResult:
    key = document.public_id
    name = _quote_name(document)
    comment = fields["comment"]
    as_of = fields["as_of"]
    _check_all_is_used(fields)
    match fields["action"]:
        case "snooze":
            days = snoozes.DEFAULT_DAYS if fields["days"] is None else fields["days"]
            until = snoozes.snooze(key, days, actor=actor, comment=comment, as_of=as_of)
            message = f"No reminders about {name} until {until.day} {until:%B}. Its status stays as it is."
            return describe_decision(message, "snoozed", document, actor)
        case "end_snooze":
            snoozes.end_snooze(key, actor=actor, comment=comment, as_of=as_of)
            return describe_decision(f"{name} is no longer snoozed.", "snooze_ended", document, actor)
        case "not_mine":
            owner = handovers.disown(key, actor=actor, new_owner=fields["owner"], comment=comment, as_of=as_of)
            return describe_decision(_describe_not_mine(document, owner, actor), "not_mine", document, actor)
        case "flag":
            flags.flag(key, actor=actor, comment=comment)
            return describe_decision("Thank you. Its owner will be asked to look at it.", "flagged", document, actor)
        case "track":
            editing.track({key: editing.FirstReview(fields["owner"], clock().today)}, actor=actor, comment=comment)
            return describe_decision(f"{name} is tracked, and awaits its first review.", "tracked", document, actor)
        case "withdraw":
            withdrawals.withdraw(key, fields["event"], actor=actor)
            return ActionResult(f"The review of {name} is withdrawn. The history keeps both entries.")
        case outcome:
            receipt = reviews.review(
                key,
                outcome,
                actor=actor,
                comment=comment,
                superseded_by=[line.strip() for line in fields["successors"].splitlines() if line.strip()],
                fix_by=fields["fix_by"],
                version=fields["version"],
                seen=fields["seen"],
                as_of=as_of,
            )
            deadline = f" by {date_text(receipt.document.fix_by)}" if outcome == "needs_changes" else ""
            return ActionResult(f"Recorded for {name}: {words(outcome).lower()}{deadline}.", [receipt.event])


def _check_all_is_used(fields: dict[str, Any]) -> None:
    """The buttons share one form, and nothing that was typed into it is passed over in silence."""
    reviews.check_takes_fix_by(fields["action"], fields["fix_by"])
    for field, (actions, reason) in FIELD_USES.items():
        if fields[field] and fields["action"] not in actions:
            raise Refused(f"{reason} Clear it, or choose that.", field)


def _describe_not_mine(document: Document, owner: str, actor: Actor) -> str:
    """`document` is as it was before, and `owner` has it now."""
    name = _quote_name(document)
    if not owner or owner != document.owner_name:
        return f"{name} is now with {owner or 'the fallback owner'}."

    told = ownership.people_to_tell(owner) - {actor.email}
    if not told:
        return f"{name} stays with {owner}. To hand it on, name a new owner on its page."
    if not settings.EMAIL_URL:
        return f"{name} stays with {owner}, whose queue now says that it is not yours."
    return f"{name} stays with {owner}. Attest will tell {', '.join(sorted(told))} that it is not yours."


def _quote_name(document: Document) -> str:
    return f"“{Truncator(document.name).chars(MAX_NAME_LENGTH)}”"


def _find_queue_page(request: SignedInRequest, row: str = "") -> str:
    """A form on the queue passes on its page's query. `row` is the primary key of the document to put the focus on."""
    query = {name: request.GET[name] for name in ("snoozed", "page") if name in request.GET}
    return reverse("queue", query=query, fragment=f"row-{row}" if row.isdecimal() else None)
