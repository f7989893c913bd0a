"""The decisions about a document that are not reviews. Each is an event, and none moves `reviewed_at`."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date, timedelta
from typing import Any

from msgspec.structs import replace

from attest.accounts.names import owner_name
from attest.accounts.ownership import own_names
from attest.core.clock import clock
from attest.core.errors import Conflict, Forbidden, Refused
from attest.documents import policies, register
from attest.documents.authority import authorise, check_may_name, is_admin
from attest.documents.document import Document, as_seen, check_text, differences
from attest.documents.double_clicks import first_click
from attest.documents.models import Entry
from attest.documents.reviews import MAX_COMMENT_LENGTH
from attest.history.events import Actor
from attest.history.log import Write, writing
from scoring.intervals import interval
from scoring.rules import check_class_names, class_name

MAX_SNOOZE_DAYS = 90


def add(document_id: str, *, actor: Actor, draft: bool = False, **fields: str) -> Document:
    """A new, tracked document. `fields` are those of `edit`. In a class that needs four eyes it starts as a draft."""
    with writing(actor) as write:
        blank = Document(id=check_text(document_id, "id"))
        if not document_id:
            raise Refused("Give a URL or an id.", "url")
        if register.load([document_id]):
            raise Conflict("A document with this id is already in the register.", "id")
        if Entry.objects.count() >= register.MAX_DOCUMENTS:
            raise Refused(f"The register holds its limit of {register.MAX_DOCUMENTS:,} documents.")
        changes = _checked(fields) | {"first_review_on": clock(write.now).today}
        if draft or _four_eyes_class(replace(blank, **changes)):
            changes |= {"approval_state": "draft", "submitted_by": actor.email}
        new = replace(blank, **changes)
        _check_keys_free(new, [new.id, new.url])
        check_may_name(actor, new.owner)
        (saved,) = register.save(write, [new], {})
        write.record("added", **as_seen(saved), **differences(blank, saved, tuple(changes)))
    return saved


def edit(key: str, *, actor: Actor, **fields: str) -> None:
    """Changes any of `title`, `url`, `owner`, `given_class`, `review_interval`, `family` and `version_state`."""
    with writing(actor) as write:
        old = register.get(key)
        on_behalf_of, changes = authorise(actor, old), _checked(fields)
        if changes.get("url", old.url) != old.url:
            _check_keys_free(old, [changes["url"]])
        if not is_admin(actor):
            _check_four_eyes_kept(old, replace(old, **changes))
        _decide(write, "edited", [(old, changes)], on_behalf_of=on_behalf_of)


def track(plan: Mapping[str, tuple[str, date]], *, actor: Actor) -> None:
    """Asks for first reviews: for each id its owner (empty keeps the present one) and the day from which to ask."""
    with writing(actor) as write:
        untracked = [document for document in register.load(plan).values() if not document.tracked]
        if not is_admin(actor):
            for document in untracked:
                authorise(actor, document)
        changes = [
            (one, {"owner": owner_name(plan[one.id][0]) or one.owner, "first_review_on": plan[one.id][1]})
            for one in untracked
        ]
        _decide(write, "tracked", changes, bulk=len(changes) > 1)


def snooze(key: str, days: int, *, actor: Actor) -> date:
    """Stops messages about a document until the day returned. Its status and its factor stay as they are."""
    if not 1 <= days <= MAX_SNOOZE_DAYS:
        raise Refused(f"A snooze lasts from 1 to {MAX_SNOOZE_DAYS} days.", "days")
    with writing(actor) as write:
        old, until = register.get(key), clock(write.now).today + timedelta(days)
        _decide(write, "snoozed", [(old, {"snoozed_until": until})], on_behalf_of=authorise(actor, old))
    return until


def disown(key: str, *, actor: Actor, new_owner: str = "", comment: str = "") -> str:
    """“Not mine”: the document goes to the owner named, or else to the fallback owner. Returns its owner afterwards."""
    with writing(actor) as write:
        old, new_owner, mine = register.get(key), owner_name(new_owner), own_names(actor.email)
        if new_owner in ("", old.owner) and first_click(write, old, "not_mine"):
            return old.owner
        on_behalf_of = authorise(actor, old)
        if on_behalf_of and not new_owner and mine.intersection(old.delegates):
            # A delegate speaks for themselves here: the owner keeps the document.
            others = tuple(one for one in old.delegates if one not in mine)
            _decide(write, "not_mine", [(old, {"delegates": others})], comment)
            return old.owner
        changes = {"owner": new_owner, "delegates": (), "snoozed_until": None}
        _decide(write, "not_mine", [(old, changes)], comment, on_behalf_of=on_behalf_of)
    return new_owner


def flag(key: str, *, actor: Actor, comment: str = "") -> None:
    """A reader thinks that the document is out of date. This asks its owner and changes no factor."""
    with writing(actor) as write:
        old = register.get(key)
        if old.retired or not old.tracked:
            raise Refused("Only a tracked document that is not retired has an owner to ask.")
        first = first_click(write, old, "flagged")
        news = bool(comment) and not (first and first.comment == comment)
        _decide(write, "flagged", [(old, {"flagged": True})], comment, always=news)


def hand_over(owner: str, new_owner: str, *, actor: Actor) -> int:
    """Gives all of an owner's documents to another, and returns how many there were."""
    if not is_admin(actor):
        raise Forbidden("Only an admin may hand over someone's documents.")
    with writing(actor) as write:
        for batch in register.batches(Entry.objects.filter(owner=owner)):
            _decide(write, "handed_over", [(one, {"owner": owner_name(new_owner)}) for one in batch], bulk=True)
    return len(write.events)


def _decide(
    write: Write,
    kind: str,
    changes: Sequence[tuple[Document, Mapping[str, Any]]],
    comment: str = "",
    always: bool = False,
    **how: Any,
) -> None:
    """Saves each document with its changed fields. One that they leave as it was gets no event, unless `always`."""
    check_text(comment, "comment", MAX_COMMENT_LENGTH)
    for owner in {fields["owner"] for old, fields in changes if fields.get("owner", old.owner) != old.owner}:
        check_may_name(write.actor, owner)
    stored = {old.id: old for old, _ in changes}
    saved = {new.id: new for new in register.save(write, [replace(old, **fields) for old, fields in changes], stored)}
    for old, fields in changes:
        if new := saved.get(old.id, old if always else None):
            write.record(kind, comment=comment or None, **as_seen(new), **differences(old, new, tuple(fields)), **how)


def _four_eyes_class(document: Document) -> str | None:
    """Its class, if that is one in which nobody may approve their own draft."""
    policy = policies.current()
    doc_class = register.derived(document, policy).doc_class
    return doc_class if doc_class in policy.review.four_eyes else None


def _check_four_eyes_kept(old: Document, new: Document) -> None:
    """Otherwise an owner could approve their own draft in another class, before or after a move."""
    left, entered = _four_eyes_class(old), _four_eyes_class(new)
    if left and left != entered:
        raise Forbidden(f"The class {left} needs four eyes, so only an admin may move a document out of it.")
    if entered and not left and old.approval_state != "draft":
        raise Refused(f"The class {entered} needs four eyes. Return it to draft first, or ask an admin.", "given_class")


def _checked(fields: Mapping[str, str]) -> dict[str, Any]:
    spellings: dict[str, Callable[[str], str]] = {
        "owner": owner_name,
        "review_interval": interval,
        "given_class": _class,
    }
    return {
        field: spellings.get(field, str.strip)(check_text(text, field)) if text else ""
        for field, text in fields.items()
    }


def _class(text: str) -> str:
    try:
        check_class_names([name := class_name(text)])
    except ValueError as error:
        raise Refused(f"{error}.", "given_class") from None
    return name


def _check_keys_free(document: Document, keys: Sequence[str]) -> None:
    """Otherwise anyone could take over the key, and so the factor, of a document that is not theirs."""
    for key in keys:
        if (other := register.find(key)) and other.id != document.id:
            raise Conflict(f"{key[:200]!r} already belongs to another document in the register.", "url")
