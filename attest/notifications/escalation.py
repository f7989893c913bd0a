"""Documents that their owners leave unanswered go up: to a team's lead, or else to the fallback owner."""

from collections.abc import Iterable
from datetime import date, timedelta

from django.conf import settings
from django.db.models import F, Q, QuerySet

from attest.accounts.models import Team
from attest.documents.models import Document, DocumentQuerySet
from attest.documents.queue import QueueItem
from attest.notifications.models import Question


def start_waiting(documents: Iterable[Document], today: date) -> None:
    """A question that is open already keeps its date."""
    questions = [Question(document=one.public_id, mark=_mark(one), asked_on=today) for one in documents]
    Question.objects.bulk_create(questions, ignore_conflicts=True)


def close_answered(pressing: Iterable[QueueItem]) -> None:
    marks = {item.document.public_id: _mark(item.document) for item in pressing}
    for question in Question.objects.all():
        if marks.get(question.document) != question.mark:
            Question.objects.filter(document=question.document, mark=question.mark).delete()


def unanswered(items: Iterable[QueueItem], today: date) -> dict[str, date]:
    """The ids of those that have waited too long, and since when. One that is not even due yet can wait."""
    marks = {item.document.public_id: _mark(item.document) for item in items if item.status != "due_soon"}
    overdue = overdue_questions(today).in_bulk(marks)
    return {key: question.asked_on for key, question in overdue.items() if question.mark == marks[key]}


def reaching(email: str, today: date, *, fallback: bool) -> DocumentQuerySet:
    """The documents with overdue questions whose owners this person stands above."""
    led = Team.objects.filter(lead__is_active=True)
    if not fallback and not led.filter(lead__email=email).exists():
        return Document.objects.none()
    above = _under(led.filter(lead__email=email))
    overdue = Document.objects.filter(public_id__in=overdue_questions(today).values("document"))
    return overdue.filter(above | ~_under(led) if fallback else above)


def overdue_questions(today: date) -> QuerySet[Question]:
    if not (days := settings.ESCALATE_AFTER_DAYS):
        return Question.objects.none()
    return Question.objects.filter(asked_on__lte=today - timedelta(days))


def _under(teams: QuerySet[Team]) -> Q:
    """The owners that the leads of these teams stand above. Nobody stands above themselves, or a team of one."""
    members = Team.members.through.objects.filter(team__in=teams, person__is_active=True)
    others = members.exclude(person=F("team__lead"))
    return Q(owner__name__in=others.values("person__email")) | Q(owner__name__in=others.values("team__name"))


def _mark(document: Document) -> str:
    """A review, a snooze or a new owner is an answer."""
    return f"{document.last_review_id} {document.snoozed_until} {document.owner_name}"
