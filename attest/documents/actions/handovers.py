"""Giving documents to another owner."""

from typing import Any

from django.db import transaction

from attest.accounts import ownership
from attest.accounts.actions import people
from attest.accounts.models import Person
from attest.accounts.names import parse_owner
from attest.core.errors import Forbidden, Refused
from attest.documents import permissions, storage
from attest.documents.actions import stale_pages
from attest.documents.actions.decisions import Decision, save_decisions
from attest.documents.actions.double_clicks import is_second_click
from attest.documents.models import Delegation, Document
from attest.documents.state import DocumentState
from attest.history.events import Actor
from attest.history.log import writing


def disown(key: str, *, actor: Actor, new_owner: str = "", comment: str = "", as_of: int | None = None) -> str:
    """“Not mine”. Returns the document's owner afterwards.

    It goes to the owner named. With none named, it goes to the fallback owner, unless the actor is only a delegate or
    one member of its team: then it stays. Unless the actor speaks for the owner, the event's subject is that owner,
    who is to be told.
    """
    with writing(actor) as write:
        document = permissions.get_document(key, permissions.visible_to_actor(actor))
        old = storage.state_of(document)
        new_owner = parse_owner(new_owner)
        if new_owner in ("", old.owner) and is_second_click(write, document, "not_mine", comment):
            return old.owner
        on_behalf_of = permissions.authorise(actor, document)
        stale_pages.check_field_unchanged(document, "owner", as_of)

        speaks_for_owner = actor.email == ownership.spokesperson(old.owner)
        if new_owner == old.owner and actor.email not in old.delegates:
            raise Refused(f"“{old.name}” is with {old.owner or 'the fallback owner'} already. Name another.", "owner")

        values: dict[str, Any] = {"delegates": tuple(name for name in old.delegates if name != actor.email)}
        if new_owner or speaks_for_owner or not _shares_the_work(actor, old):
            values |= {"owner": new_owner, "snoozed_until": None}
        else:
            new_owner = old.owner
            on_behalf_of = None

        subject = None if speaks_for_owner else old.owner or None
        decision = Decision(old, values)
        save_decisions(write, "not_mine", [decision], comment=comment, on_behalf_of=on_behalf_of, subject=subject)
    return new_owner


def _shares_the_work(actor: Actor, document: DocumentState) -> bool:
    """Whether the actor answers for it as a member of a team or as a delegate, and not only as an admin or stand-in."""
    if document.owner in ownership.delegators(actor.email):
        return True
    return not ownership.own_names(actor.email).isdisjoint({document.owner, *document.delegates})


def hand_over(owner: str, new_owner: str, *, actor: Actor) -> int:
    """Gives all of an owner's documents to another, and returns how many there were. Their snoozes end."""
    if not permissions.is_admin(actor):
        raise Forbidden("Only an admin may hand over someone's documents.")
    # Only to someone who can answer for them, so that a typo does not orphan them.
    new_owner = parse_owner(new_owner)
    if new_owner == owner or not ownership.people_behind(new_owner) - {owner}:
        raise Refused("Name another active person's address, or a team that has someone else in it.", "new_owner")

    with writing(actor) as write:
        for batch in storage.load_in_batches(Document.objects.owned_by(owner)):
            decisions = [Decision(old, {"owner": new_owner, "snoozed_until": None}) for old in batch.values()]
            save_decisions(write, "handed_over", decisions, bulk=True)
    return len(write.events)


@transaction.atomic
def deactivate(person: Person, new_owner: str, *, actor: Actor) -> int:
    """Returns how many of the person's documents went to the new owner. With none named, they become orphans."""
    count = 0
    if new_owner:
        count = hand_over(person.email, new_owner, actor=actor)
    _end_delegations(person, actor)
    people.deactivate(person, actor=actor)
    return count


@transaction.atomic
def reactivate(person: Person, *, actor: Actor) -> None:
    """A source may have named them as a delegate while they were away, and they come back without that."""
    if not person.is_active:
        _end_delegations(person, actor)
    people.reactivate(person, actor=actor)


def _end_delegations(person: Person, actor: Actor) -> None:
    delegated = Delegation.objects.filter(delegate__name=person.email).values("document")
    with writing(actor) as write:
        for batch in storage.load_in_batches(Document.objects.filter(pk__in=delegated)):
            decisions = []
            for old in batch.values():
                others = tuple(delegate for delegate in old.delegates if delegate != person.email)
                decisions.append(Decision(old, {"delegates": others}))
            save_decisions(write, "edited", decisions, bulk=True)
