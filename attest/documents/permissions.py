"""Who may see a document, and who may review it or decide anything else about it."""

from collections.abc import Collection
from functools import reduce
from operator import or_

from django.db.models import Exists, OuterRef, Q

from attest.accounts import ownership
from attest.accounts.models import Owner, Person
from attest.accounts.names import is_person
from attest.core.errors import Forbidden, NotFound, Refused
from attest.documents.lookup import find_document
from attest.documents.models import Delegation, Document, DocumentQuerySet, Succession, has_nobody_to_ask
from attest.history.events import Actor

# Seeing


def visible_to(person: Person | None) -> DocumentQuerySet:
    """Admins, auditors and service tokens, which act for no person, see every document."""
    if person is None or person.sees_everything:
        return Document.objects.all()
    return _visible_to_member(person.email)


def visible_ids(person: Person | None, public_ids: Collection[str]) -> set[str]:
    """Those of the ids that may be shown to the person, as a document's successors for instance."""
    if not public_ids:
        return set()
    return set(visible_to(person).with_ids(public_ids).values_list("public_id", flat=True))


def visible_to_actor(actor: Actor) -> DocumentQuerySet:
    if actor.is_operator:
        return Document.objects.all()
    if not actor.email:
        return Document.objects.none()
    person = _signed_in_person(actor)
    if person is None:
        return _visible_to_member(actor.email)
    return visible_to(person)


def get_document(key: str, among: DocumentQuerySet, field: str = "document") -> Document:
    """A hidden document gets the same answer as one that does not exist."""
    document = find_document(key, among)
    if document is None:
        raise NotFound(f"There is no document {key[:200]!r}.", field)
    return document


def _visible_to_member(email: str) -> DocumentQuerySet:
    """A member sees what is tracked, and what they answer for."""
    # A wiki retires the pages that it archives, private ones too, without anyone having chosen to track them.
    only_retired = Q(base_status="retired", last_review=None, reviewed_at=None, first_review_on=None)
    has_successor = Exists(Succession.objects.filter(document=OuterRef("pk")))
    chosen = Q(tracked=True) & (~only_retired | Q(has_successor))
    return Document.objects.filter(chosen | _is_assigned_to(email))


# Deciding


def assigned_to(email: str, *or_matching: Q) -> DocumentQuerySet:
    """What this person owns, has been delegated, or stands in for as the fallback owner, and any further ones."""
    conditions = [*_list_assignment_conditions(email), *or_matching]
    # As a union, each part has its index. Joined by OR, they take a pass over every tracked document.
    first, *others = [Document.objects.filter(condition).values("pk") for condition in conditions]
    return Document.objects.filter(pk__in=first.union(*others, all=True))


def may_decide(actor: Actor, document: Document) -> bool:
    """Whether the actor may review the document, or decide anything else about it.

    These may: its owner, or a member or the lead of the team that owns it; a delegate of the document or of its owner;
    the fallback owner, if it is tracked and has nobody else to ask; and an admin or the operator.
    """
    return is_admin(actor) or _assigned_to_actor(actor).filter(pk=document.pk).exists()


def decidable_by(actor: Actor) -> DocumentQuerySet:
    """The documents for which `may_decide` holds."""
    return Document.objects.all() if is_admin(actor) else _assigned_to_actor(actor)


def authorise(actor: Actor, document: Document) -> str | None:
    """Refuses an actor who may not decide. Returns the owner for whom they act, if that is not themselves."""
    if not may_decide(actor, document):
        raise Forbidden("Only the document's owner, a delegate or an admin may do this.")
    if document.owner is None or document.owner.name in ownership.own_names(actor.email):
        return None
    return document.owner.name


def is_admin(actor: Actor) -> bool:
    if actor.is_operator:
        return True
    person = _signed_in_person(actor)
    return person is not None and person.is_admin


def check_may_name(actor: Actor, owner: str) -> None:
    """An owner may sign in, so only an admin may name a newcomer from outside the actor's own mail domain."""
    if not is_person(owner) or _mail_domain(owner) == _mail_domain(actor.email) or is_admin(actor):
        return
    if Person.objects.filter(email=owner).exists() or Document.objects.live().owned_by(owner).exists():
        return
    raise Refused(f"{owner} is new here and has another mail domain than yours. Ask an admin to add them.", "owner")


def _assigned_to_actor(actor: Actor) -> DocumentQuerySet:
    return Document.objects.filter(_is_assigned_to(actor.email)) if actor.email else Document.objects.none()


def _is_assigned_to(email: str) -> Q:
    return reduce(or_, _list_assignment_conditions(email))


def _list_assignment_conditions(email: str) -> list[Q]:
    names = ownership.own_names(email)
    if not names:
        return [Q(pk__in=[])]
    owners = Owner.objects.filter(name__in=names | ownership.delegators(email))
    delegated = Delegation.objects.filter(delegate__name__in=names).values("document")
    conditions = [Q(owner__in=owners), Q(pk__in=delegated)]
    if email in ownership.fallback_people():
        conditions.append(Q(tracked=True) & has_nobody_to_ask())
    return conditions


def _signed_in_person(actor: Actor) -> Person | None:
    """The account whose role the actor has. A digest's link needs no password, so it never carries a role."""
    if actor.via == "email_link":
        return None
    return Person.objects.filter(email=actor.email, is_active=True).first()


def _mail_domain(address: str) -> str:
    return address.rpartition("@")[2]
