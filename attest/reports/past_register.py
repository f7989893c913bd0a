"""The register as it stands, or as it stood at the end of a past day."""

from collections.abc import Iterator
from datetime import date
from functools import cache

from django.db.models import Exists, Max, Min, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from msgspec.structs import asdict, replace

from attest.core.clock import clock
from attest.documents import policies
from attest.documents.listing import Listed, to_listed
from attest.documents.models import Document, Revision
from attest.documents.state import DocumentState, decode
from attest.history.models import Commit
from attest.reports.selection import Selection, end_of
from scoring.clock import Clock
from scoring.intervals import NEVER
from scoring.policy import Policy


class Row(Listed, frozen=True, kw_only=True):
    schedule: str | None
    recorded_on: date | None


def revisions(selection: Selection) -> QuerySet[Revision]:
    known = Revision.objects.filter(number__lte=selection.head.revision)
    return known.filter(document=selection.document) if selection.document else known


def rows(selection: Selection) -> Iterator[Row]:
    then, revision, policy_at = selection.clock, selection.head.revision, cache(policies.current)
    if selection.as_of:
        commits = Commit.objects.filter(at__lt=end_of(selection.as_of), revision__lte=revision)
        then, revision = clock(selection.as_of), commits.aggregate(last=Max("revision", default=0))["last"]
    for number, document in _documents(selection, revision):
        if selection.covers(document):
            if number > revision and document.reviewed_at and selection.day(document.reviewed_at) > then.today:
                document = replace(document, reviewed_at=None, changed_since_review=False)
            yield _row(document, policy_at(max(number, revision)), then)


def _documents(selection: Selection, revision: int) -> Iterator[tuple[int, DocumentState]]:
    """Each as it stood at that revision, or else as first recorded, with the number under which it was stored so."""
    last_then_or_first = Coalesce(Max("id", filter=Q(number__lte=revision)), Min("id"))
    chosen = revisions(selection).values("document").annotate(row=last_then_or_first).values("row")
    there_then_or_now = Q(number__lte=revision) | Exists(Document.objects.filter(public_id=OuterRef("document")))
    states = Revision.objects.filter(there_then_or_now, id__in=chosen).exclude(state="").order_by("document")
    for number, state in states.values_list("number", "state").iterator():
        yield number, decode(state)


def _row(document: DocumentState, policy: Policy, then: Clock) -> Row:
    interval = policy.interval(document)
    schedule = "no schedule" if interval == NEVER else f"every {interval.removeprefix('1 ')}"
    return Row(
        **asdict(to_listed(document, policy, then)),
        schedule=schedule if document.tracked and not document.retired else None,
        recorded_on=document.recorded_at and then.local(document.recorded_at).date(),
    )
