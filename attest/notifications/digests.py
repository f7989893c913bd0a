"""What a digest says: the ten documents that matter most, and a count of the rest."""

from datetime import date

from django.template.defaultfilters import date as date_text
from django.urls import reverse
from msgspec import Struct

from attest.core.template_tags import absolute, document_path
from attest.documents.models import Document, DocumentQuerySet
from attest.documents.queue import QueueItem, list_first_items, pressing_documents
from attest.notifications import escalation, links
from attest.notifications.content import Content, ListItem, shorten_to_line
from attest.notifications.digest_documents import MAX_ITEMS, Backlog, DigestDocuments, choose_documents, find_backlog
from attest.notifications.models import Message

REVIEW_TEXT = (
    "Is each of these still true? If it is, say so with one click. If it is not, that is just as useful to know."
)
ESCALATION_TEXT = "Their owners have not answered, or cannot be reached. A word from you may help."
LINK_WARNING = f"The link needs no password and works for {links.LIFETIME.days} days, so please do not forward it."


class Digest(Struct, frozen=True):
    content: Content
    linked_documents: tuple[Document, ...] = ()  # those that its link reaches
    requested_documents: tuple[Document, ...] = ()  # those of them that escalate if there is no answer


def build_for_message(message: Message, today: date) -> Digest | None:
    if message.channel:
        return build_for_team(message.channel.team, today)
    return build_for_person(message.to, today, links.build_url(message))


def find_subject(message: Message, today: date) -> str | None:
    """The subject that the digest would have, or None if nothing is pressing. Much cheaper than building it."""
    if message.channel:
        count = _pressing_for_team(message.channel.team, today).count()
        return _write_team_subject(message.channel.team, count) if count else None

    backlog = find_backlog(message.to, today)
    return _write_subject(backlog) if backlog else None


def build_for_person(email: str, today: date, link: str = "") -> Digest | None:
    """Returns None if nothing is pressing. Without a `link` the digest is a preview, which leads to the queue."""
    chosen = choose_documents(email, today)
    if chosen is None:
        return None

    review_url = absolute(reverse("queue"))
    if link and chosen.linked_pks:
        review_url = link

    named = [*chosen.own, *chosen.escalated]
    unanswered_since = escalation.find_overdue_dates(named, today)
    items = []
    for item in named:
        url = review_url if item.document.pk in chosen.linked_pks else _document_url(item)
        items.append(_describe(item, email, url, unanswered_since.get(item.document.pk)))

    content = _write_content(chosen, review_url, tuple(items))

    linked = tuple(item.document for item in chosen.own if item.document.pk in chosen.linked_pks)
    requested = tuple(document for document in linked if document.pk not in chosen.orphan_pks)
    return Digest(content, linked_documents=linked, requested_documents=requested)


def build_for_team(team: str, today: date) -> Digest | None:
    """Returns None if nothing is pressing. Anyone may be reading the channel, so every link needs a sign-in."""
    pressing = _pressing_for_team(team, today)
    count = pressing.count()
    if not count:
        return None

    content = Content(
        subject=_write_team_subject(team, count),
        text=REVIEW_TEXT,
        button_label="Sign in to review",
        button_url=absolute(reverse("queue")),
        items=tuple(
            _describe(item, team, _document_url(item)) for item in list_first_items(pressing, today, MAX_ITEMS)
        ),
        notes=_note_rest(count - MAX_ITEMS, "in the team's queue"),
    )
    return Digest(content)


def _pressing_for_team(team: str, today: date) -> DocumentQuerySet:
    return pressing_documents(Document.objects.owned_by(team), today)


def _write_team_subject(team: str, count: int) -> str:
    return f"{_documents_need(count)} a review from {team}"


def _write_subject(backlog: Backlog) -> str:
    if backlog.own_count:
        return f"{_documents_need(backlog.own_count)} your review"
    return f"{_documents_need(backlog.of_others_count)} an answer from an owner"


def _write_content(chosen: DigestDocuments, review_url: str, items: tuple[ListItem, ...]) -> Content:
    """A reader with no documents of their own has nothing to review, and so gets no link to do that."""
    notes = (
        *_note_rest(chosen.backlog.own_count - len(chosen.own), "in your queue"),
        *_note_rest(chosen.backlog.of_others_count - len(chosen.escalated), "with no answer from an owner"),
        *_note_vacant_owners(chosen),
    )
    weekly_limit = f"You get at most one digest a week. Choose its day at {absolute(reverse('reminder-preferences'))}"
    if chosen.own:
        return Content(
            subject=_write_subject(chosen.backlog),
            text=REVIEW_TEXT,
            button_label="Review now",
            button_url=review_url,
            items=items,
            notes=notes,
            small_print=f"{LINK_WARNING} {weekly_limit}" if chosen.linked_pks else weekly_limit,
        )
    return Content(
        subject=_write_subject(chosen.backlog),
        text=ESCALATION_TEXT,
        button_label="Open the register",
        button_url=absolute(reverse("register")),
        items=items,
        notes=notes,
        small_print=weekly_limit,
    )


def _describe(item: QueueItem, reader: str, url: str, unanswered_since: date | None = None) -> ListItem:
    document = item.document
    details = list(item.reasons)
    if document.owner is None:
        details.append("No owner")
    elif document.owner.name != reader:
        details.append(f"Owner: {document.owner.name}")
    if unanswered_since:
        details.append(f"Unanswered since {date_text(unanswered_since, 'j M')}")
    return ListItem(title=shorten_to_line(document.name), detail=" · ".join(details), url=url)


def _document_url(item: QueueItem) -> str:
    """With the primary key, the link follows the document if another takes its id."""
    return absolute(f"{document_path(item.document.public_id)}&pk={item.document.pk}")


def _documents_need(count: int) -> str:
    return "1 document needs" if count == 1 else f"{count:,} documents need"


def _note_rest(count: int, where: str) -> tuple[str, ...]:
    if count <= 0:
        return ()
    return (f"And {count:,} more {where}.",)


def _note_vacant_owners(chosen: DigestDocuments) -> tuple[str, ...]:
    """Names the vacant owners that leave the fallback owner the most to do."""
    if not chosen.vacant_owners:
        return ()

    owners = ", ".join(f"{owner or 'no owner'} ({count:,})" for owner, count in chosen.vacant_owners)
    return (f"You stand in where nobody else answers. Find people for these first: {owners}.",)
