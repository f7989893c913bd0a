"""Documents that their owners leave unanswered go up: to a team's lead, or else to the fallback owner."""

from collections.abc import Iterable
from datetime import date

from django.db.models import F, Q, QuerySet

from attest.accounts.models import Team
from attest.documents.models import Document, DocumentQuerySet, has_status
from attest.documents.queue import QueueItem, pressing_documents
from attest.notifications.models import ReviewRequest


def open_requests(documents: Iterable[Document], today: date) -> None:
    """Starts the wait for these documents. A request that is open already keeps its date."""
    requests = [
        ReviewRequest(
            document=document,
            asked_on=today,
            last_review_id=document.last_review_id,
            snoozed_until=document.snoozed_until,
            owner_id=document.owner_id,
        )
        for document in documents
    ]
    ReviewRequest.objects.bulk_create(requests, ignore_conflicts=True)


def close_requests(today: date) -> None:
    """Ends the wait for the documents that have had an answer, or no longer need one."""
    still_open = ReviewRequest.objects.unanswered().filter(
        document__in=pressing_documents(Document.objects.all(), today)
    )
    ReviewRequest.objects.exclude(pk__in=still_open).delete()


def escalated_documents(email: str, today: date, *, is_fallback: bool) -> DocumentQuerySet:
    """Those that have waited too long and whose owners escalate to this person. One that is not due yet can wait."""
    teams_with_a_lead = Team.objects.filter(lead__is_active=True)
    own_teams = teams_with_a_lead.filter(lead__email=email)
    if not is_fallback and not own_teams.exists():
        return Document.objects.none()

    escalates_here = _is_owned_below_lead(own_teams)
    if is_fallback:
        escalates_here |= ~_is_owned_below_lead(teams_with_a_lead)
    overdue = ReviewRequest.objects.overdue(today).unanswered()
    documents = Document.objects.filter(escalates_here, review_request__in=overdue)
    documents = documents.exclude(owner__name=email).exclude(has_status("due_soon", today))
    return pressing_documents(documents, today)


def find_leads(today: date) -> set[str]:
    """The addresses of the leads to whom something may have escalated."""
    owners = ReviewRequest.objects.overdue(today).values("document__owner__name")
    teams = Team.objects.filter(Q(name__in=owners) | Q(members__email__in=owners), lead__is_active=True)
    return set(teams.values_list("lead__email", flat=True))


def find_overdue_dates(items: Iterable[QueueItem], today: date) -> dict[int, date]:
    """For each document that has waited too long, by primary key, the day on which its review was asked for."""
    document_pks = [item.document.pk for item in items if item.status != "due_soon"]
    overdue = ReviewRequest.objects.overdue(today).filter(document__in=document_pks)
    # Most people have none, and compiling `unanswered` would make their digest take 8 ms in place of 5.
    if not overdue.exists():
        return {}
    return dict(overdue.unanswered().values_list("document", "asked_on"))


def _is_owned_below_lead(teams: QuerySet[Team]) -> Q:
    """Whether the owner is one of these teams or a member. Nothing escalates to a lead from themselves alone."""
    memberships = Team.members.through.objects.filter(team__in=teams, person__is_active=True)
    below_lead = memberships.exclude(person=F("team__lead"))
    owned_by_member = Q(owner__name__in=below_lead.values("person__email"))
    owned_by_team = Q(owner__name__in=below_lead.values("team__name"))
    return owned_by_member | owned_by_team
