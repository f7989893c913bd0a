"""What a digest says: the ten documents that matter most, and a count of the rest."""

from collections import Counter
from datetime import date

from django.template.defaultfilters import date as date_text
from django.urls import reverse
from msgspec import Struct

from attest.accounts import ownership
from attest.core.template_tags import absolute, document_path
from attest.documents import permissions
from attest.documents.models import Document, DocumentQuerySet
from attest.documents.queue import QueueItem, build_queue
from attest.notifications import escalation, links
from attest.notifications.letters import Letter, Line, one_line
from attest.notifications.models import Message

MOST, MOST_ESCALATED = 10, 5
ASK = "Is each of these still true? If it is, say so with one click. If it is not, that is just as useful to know."
DO_NOT_FORWARD = f"The link needs no password and works for {links.LIFETIME.days} days, so please do not forward it."


class Digest(Struct, frozen=True):
    letter: Letter
    named: tuple[Document, ...] = ()  # what its link reaches
    asked: tuple[Document, ...] = ()  # those of them that escalate if there is no answer


def pressing(entries: DocumentQuerySet, today: date) -> list[QueueItem]:
    return [item for item in build_queue(entries, today) if item.pressing]


def for_message(message: Message, today: date) -> Digest | None:
    if message.channel:
        return for_team(message.channel.team, today)
    return for_person(message.to, today, links.link(message))


def for_person(email: str, today: date, link: str = "") -> Digest | None:
    """Without a `link` this is a preview, which leads to the queue. There is no digest when nothing is pressing."""
    own, fallback = pressing(permissions.answered_by(email), today), email in ownership.fallback_people()
    own_ids = {item.document.public_id for item in own}
    below = pressing(escalation.reaching(email, today, fallback=fallback), today)
    since = escalation.unanswered([*own[:MOST], *below], today)
    others = [item for item in below if item.document.public_id in since and item.document.public_id not in own_ids]
    if not own and not others:
        return None

    # Escalated documents get up to half of the ten places, and more if the reader's own leave them free.
    raised = others[: max(MOST_ESCALATED, MOST - len(own))]
    named = own[: MOST - len(raised)]
    orphaned = Document.objects.orphaned().values_list("public_id", "owner__name") if fallback else ()
    orphans = {key: owner for key, owner in orphaned if key in own_ids}
    url = link or absolute(reverse("queue"))
    weekly = f"You get at most one digest a week. Choose its day at {absolute(reverse('reminder-preferences'))}"
    letter = Letter(
        subject=f"{_need(len(own))} your review" if own else f"{_need(len(others))} an answer from an owner",
        text=ASK if own else "Their owners were asked and have not answered. A word from you may help.",
        button="Review now" if own else "Open the register",
        url=url if own else absolute(reverse("register")),
        lines=(
            *(_line(item, email, since.get(item.document.public_id), url) for item in named),
            *(_line(item, email, since[item.document.public_id]) for item in raised),
        ),
        notes=(
            *_rest(len(own) - len(named), "in your queue"),
            *_rest(len(others) - len(raised), "with no answer from an owner"),
            *_teams_to_fill(Counter(orphans.values())),
        ),
        small_print=f"{DO_NOT_FORWARD} {weekly}" if own else weekly,
    )
    documents = tuple(item.document for item in named)
    return Digest(letter, documents, tuple(one for one in documents if one.public_id not in orphans))


def for_team(team: str, today: date) -> Digest | None:
    """Anyone may be reading the channel, so every link needs a sign-in."""
    if not (items := pressing(Document.objects.owned_by(team), today)):
        return None
    letter = Letter(
        subject=f"{_need(len(items))} a review from {team}",
        text=ASK,
        button="Sign in to review",
        url=absolute(reverse("queue")),
        lines=tuple(_line(item, team) for item in items[:MOST]),
        notes=_rest(len(items) - MOST, "in the team's queue"),
    )
    return Digest(letter)


def _line(item: QueueItem, reader: str, unanswered_since: date | None = None, url: str = "") -> Line:
    document, details = item.document, list(item.reasons)
    if document.owner_name != reader:
        details.append(f"Owner: {document.owner}" if document.owner else "No owner")
    if unanswered_since:
        details.append(f"Unanswered since {date_text(unanswered_since, 'j M')}")
    return Line(one_line(document.name), " · ".join(details), url or absolute(document_path(document.public_id)))


def _need(count: int) -> str:
    return "1 document needs" if count == 1 else f"{count:,} documents need"


def _rest(count: int, where: str) -> tuple[str, ...]:
    return (f"And {count:,} more {where}.",) if count > 0 else ()


def _teams_to_fill(orphans: Counter[str]) -> tuple[str, ...]:
    owners = ", ".join(f"{owner or 'no owner'} ({count:,})" for owner, count in orphans.most_common(3))
    return (f"You stand in where nobody else answers. Find people for these first: {owners}.",) if orphans else ()
