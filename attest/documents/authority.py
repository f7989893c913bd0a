"""Who may decide about a document."""

from attest.accounts.actions import people
from attest.accounts.names import is_person
from attest.accounts.ownership import own_names
from attest.core.errors import Forbidden, Refused
from attest.documents.document import Document
from attest.documents.models import Entry
from attest.history.events import Actor


def is_admin(actor: Actor) -> bool:
    """An e-mail link never carries a role."""
    if actor.is_operator:
        return True
    return actor.via != "email_link" and people.admins().filter(email=actor.email).exists()


def may_decide(actor: Actor, document: Document) -> bool:
    return is_admin(actor) or bool(
        actor.email and Entry.objects.answered_by(actor.email).filter(id=document.id).exists()
    )


def authorise(actor: Actor, document: Document) -> str | None:
    """Refuses all but the owner, a delegate, the fallback owner or an admin. Returns for whom a non-owner acts."""
    if document.owner and document.owner in own_names(actor.email):
        return None
    if not may_decide(actor, document):
        raise Forbidden("Only the document's owner, a delegate or an admin may do this.")
    return document.owner or None


def check_may_name(actor: Actor, owner: str) -> None:
    """An owner may sign in, so only an admin may name a newcomer from outside the actor's own mail domain."""
    outsider = is_person(owner) and owner.rpartition("@")[2] != actor.email.rpartition("@")[2]
    if outsider and not (is_admin(actor) or people.find(owner) or Entry.objects.live().filter(owner=owner).exists()):
        raise Refused(f"{owner} is new here and has another mail domain than yours. Ask an admin to add them.", "owner")
