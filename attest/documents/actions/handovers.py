"""Giving documents to another owner."""

from django.db import transaction

from attest.accounts import ownership
from attest.accounts.actions import people
from attest.accounts.models import Person
from attest.accounts.names import parse_owner
from attest.core.errors import Forbidden, Refused
from attest.documents import permissions, storage
from attest.documents.actions.decisions import Decision, save_decisions
from attest.documents.actions.double_clicks import first_click
from attest.documents.models import Document
from attest.history.events import Actor
from attest.history.log import writing


def disown(key: str, *, actor: Actor, new_owner: str = "", comment: str = "") -> str:
    """“Not mine”: the document goes to the owner named, or else to the fallback owner. Returns its owner afterwards."""
    with writing(actor) as write:
        document = permissions.get_document(key, permissions.visible_to_actor(actor))
        old = storage.state_of(document)
        new_owner = parse_owner(new_owner)
        if new_owner in ("", old.owner) and first_click(write, document, "not_mine"):
            return old.owner
        on_behalf_of = permissions.authorise(actor, document)

        own_names = ownership.own_names(actor.email)
        if on_behalf_of and not new_owner and own_names.intersection(old.delegates):
            # A delegate speaks for themselves here: the owner keeps the document.
            others = tuple(delegate for delegate in old.delegates if delegate not in own_names)
            save_decisions(write, "not_mine", [Decision(old, {"delegates": others})], comment=comment)
            return old.owner

        decision = Decision(old, {"owner": new_owner, "delegates": (), "snoozed_until": None})
        save_decisions(write, "not_mine", [decision], comment=comment, on_behalf_of=on_behalf_of)
    return new_owner


def hand_over(owner: str, new_owner: str, *, actor: Actor) -> int:
    """Gives all of an owner's documents to another, and returns how many there were."""
    if not permissions.is_admin(actor):
        raise Forbidden("Only an admin may hand over someone's documents.")
    # Only to someone who can answer for them, so that a slip of the keys does not orphan them.
    new_owner = parse_owner(new_owner)
    if new_owner == owner or not ownership.people_behind(new_owner) - {owner}:
        raise Refused("Name another active person's address, or a team that has someone else in it.", "new_owner")

    with writing(actor) as write:
        for batch in storage.load_in_batches(Document.objects.owned_by(owner)):
            decisions = [Decision(old, {"owner": new_owner}) for old in batch.values()]
            save_decisions(write, "handed_over", decisions, bulk=True)
    return len(write.events)


@transaction.atomic
def deactivate(person: Person, new_owner: str, *, actor: Actor) -> int:
    """Returns how many of the person's documents went to the new owner. With none named, they become orphans."""
    count = 0
    if new_owner:
        count = hand_over(person.email, new_owner, actor=actor)
    people.deactivate(person, actor=actor)
    return count
