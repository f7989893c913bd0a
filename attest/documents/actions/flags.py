"""A reader thinks that a document is out of date. That asks its owner, and changes no factor."""

from datetime import timedelta
from typing import NamedTuple

from django.db.models import F
from msgspec.structs import replace

from attest.core.clock import horizon
from attest.core.errors import Conflict, TooManyRequests
from attest.documents import permissions, storage
from attest.documents.actions.double_clicks import is_second_click
from attest.documents.limits import check_comment
from attest.documents.models import Document, DocumentQuerySet, Flag
from attest.documents.state import differences, event_fields
from attest.history.events import Actor
from attest.history.log import Write, writing

# Both limits apply to each reporter who comes through the API.
MAX_OPEN_PER_DOCUMENT = 5
MAX_DAILY_PER_OWNER = 20
DAY = timedelta(days=1)


class FlagReceipt(NamedTuple):
    document: Document
    total: int  # of the document's open flags, with their repeats
    repeated: bool
    comment_kept: bool


def flag(key: str, *, actor: Actor, comment: str = "") -> None:
    """A flag that a person makes on a page. It ends a snooze."""
    check_comment(comment)
    with writing(actor) as write:
        document = _get_flaggable(key, permissions.visible_to_actor(actor))
        adds_nothing = not comment or is_second_click(write, document, "flagged", comment)
        if document.flagged and document.snoozed_until is None and adds_nothing:
            return
        _open_flag(write, document, comment)


def flag_or_count(key: str, *, actor: Actor, among: DocumentQuerySet, comment: str = "") -> FlagReceipt:
    """A flag from a program, which may loop. A repeat is only counted: it logs nothing and ends no snooze."""
    check_comment(comment)
    comment = comment.strip()
    with writing(actor) as write:
        document = _get_flaggable(key, among)
        own_flags = list(document.flags.open().filter(reporter=actor.email_or_name).order_by("pk"))
        repeated_flag = _find_repeated(own_flags, comment)
        has_no_room = repeated_flag is None and len(own_flags) >= MAX_OPEN_PER_DOCUMENT
        if has_no_room:
            repeated_flag = own_flags[-1]

        if repeated_flag:
            Flag.objects.filter(pk=repeated_flag.pk).update(count=F("count") + 1)
        else:
            _check_daily_limit(write, document)
            _open_flag(write, document, comment)

        total = sum(document.flags.open().values_list("count", flat=True))
        return FlagReceipt(document, total, repeated=repeated_flag is not None, comment_kept=not has_no_room)


def _get_flaggable(key: str, among: DocumentQuerySet) -> Document:
    document = permissions.get_document(key, among)
    if document.retired:
        raise Conflict("This document is retired, so it is known to be out of date. It was not flagged.", "document")
    if not document.tracked:
        raise Conflict("This document is not tracked, so nobody is asked to review it. It was not flagged.", "document")
    return document


def _find_repeated(own_flags: list[Flag], comment: str) -> Flag | None:
    """The flag with the same words. Without a comment, any flag says as much."""
    words = comment.casefold().split()
    for own_flag in own_flags:
        if own_flag.comment.casefold().split() == words:
            return own_flag
    return own_flags[-1] if own_flags and not comment else None


def _check_daily_limit(write: Write, document: Document) -> None:
    """Documents with no owner count as one owner's."""
    own = Flag.objects.filter(reporter=write.actor.email_or_name, document__owner=document.owner)
    recent = own.filter(flagged_at__gt=write.now - DAY, flagged_at__lte=horizon())
    latest_times = list(recent.order_by("-flagged_at").values_list("flagged_at", flat=True)[:MAX_DAILY_PER_OWNER])
    if len(latest_times) == MAX_DAILY_PER_OWNER:
        message = f"You have sent this document's owner {MAX_DAILY_PER_OWNER} flags in 24 hours, which is the limit."
        raise TooManyRequests(message, wait=latest_times[-1] + DAY - write.now)


def _open_flag(write: Write, document: Document, comment: str) -> None:
    old = storage.state_of(document)
    new = replace(old, flagged=True, snoozed_until=None)
    storage.save(write, [new], {old.id: old})
    changes = differences(old, new, ["flagged", "snoozed_until"])
    event = write.record("flagged", comment=comment or None, **event_fields(new), **changes)
    Flag.objects.create(
        event_id=event.position,
        document=document,
        flagged_at=write.now,
        reporter=write.actor.email_or_name,
        comment=comment,
    )
