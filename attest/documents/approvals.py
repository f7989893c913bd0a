"""Who is asked to approve a draft under the four-eyes rule: whoever answers for it and did not submit it."""

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from attest.accounts import ownership
from attest.accounts.models import Owner, Person
from attest.accounts.selectors import active_admins
from attest.documents import policies
from attest.documents.models import Delegation, Document, has_nobody_to_ask


def needs_second_person() -> Q:
    """A draft that its submitter may not approve."""
    classes = policies.current().review.four_eyes
    # `doc_class__gt` lets SQLite use the index of classes.
    return Q(tracked=True, base_status="draft", doc_class__in=classes, doc_class__gt="", submitted_by__gt="")


def is_submitter(email: str, document: Document) -> bool:
    """Whether the rule keeps this person from approving the document."""
    is_own_draft = document.base_status == "draft" and document.submitted_by == email
    return is_own_draft and document.doc_class in policies.current().review.four_eyes


def left_to_admin(email: str) -> set[str]:
    """The drafts that nobody but their submitter answers for, if this person is an admin and did not submit them.

    Returns public ids, because as a subquery this nests deeper than SQLite can parse.
    """
    if not active_admins().filter(email=email).exists():
        return set()

    drafts = Document.objects.filter(needs_second_person()).exclude(submitted_by=email)
    public_ids = set(drafts.values_list("public_id", flat=True))
    if public_ids:
        public_ids -= set(drafts.filter(_has_second_person()).values_list("public_id", flat=True))
    return public_ids


def _has_second_person() -> Q:
    """Whether `permissions.assigned_to` gives it to anyone but its submitter. A test holds the two together."""
    owners_delegates = _others("submitted_by").filter(acts_for__email=OuterRef("owner__name"), acts_for__is_active=True)
    delegations = Delegation.objects.filter(document=OuterRef("pk"))
    other_delegations = delegations.filter(_is_someone_else("delegate", "document__submitted_by"))
    condition = _is_someone_else("owner", "submitted_by") | Q(Exists(owners_delegates)) | Q(Exists(other_delegations))

    for stand_in in ownership.fallback_people():
        condition |= has_nobody_to_ask() & ~Q(submitted_by=stand_in)
    return condition


def _is_someone_else(owner: str, submitter: str) -> Q:
    """Takes the names of two fields. Whether that owner is a person other than the submitter, or a team with one."""
    people = Owner.objects.filter(is_team=False).exclude(pk__in=Owner.objects.vacant())
    is_other_person = Q(**{f"{owner}__in": people}) & ~Q(**{f"{owner}__name": F(submitter)})

    team = OuterRef(f"{owner}__name")
    other_members = _others(submitter).filter(Q(teams__name=team) | Q(leads__name=team))
    return is_other_person | Q(Exists(other_members))


def _others(submitter: str) -> QuerySet[Person]:
    return Person.objects.filter(is_active=True).exclude(email=OuterRef(submitter))
