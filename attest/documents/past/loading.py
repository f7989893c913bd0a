"""Reads the revisions and the reviews of each document in turn, so that only one document's are in memory."""

import heapq
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cached_property
from itertools import groupby
from operator import itemgetter

from django.db.models import QuerySet

from attest.core import bulk
from attest.documents.former_ids import IdHistory
from attest.documents.models import PolicyVersion, Review, Revision
from attest.documents.past.phases import LONG_AGO, StoredPolicy, StoredRevision, list_phases, read_state
from attest.documents.past.reviews import PastReview, merge_repeats
from attest.documents.past.status_history import StatusHistory
from attest.documents.state import DocumentState
from attest.history import events, misdated
from attest.history.events import Event
from attest.history.log import Head
from attest.history.models import Commit, LogEntry
from scoring.policy import Policy, read_policy

ROWS_PER_FETCH = 2_000


class DocumentPast:
    """A document from when it was added until it was deleted, if it has been."""

    def __init__(
        self,
        public_id: str,
        revisions: list[StoredRevision],
        reviews: Sequence[PastReview],
        policies: Sequence[StoredPolicy],
        deleted_in: int | None = None,
    ) -> None:
        self.public_id = public_id  # its present one
        self.revisions = revisions
        self.reviews = reviews
        self.policies = policies
        self.deleted_in = deleted_in
        self.withdrawn = {review.event.position: review.event for review in reviews if review.withdrawn}

    @cached_property
    def status_history(self) -> StatusHistory:
        return StatusHistory(list_phases(self.revisions, self.policies, self.withdrawn), merge_repeats(self.reviews))

    def read_state(self, revision: StoredRevision) -> DocumentState:
        return read_state(revision, self.withdrawn)

    def reconstruct_day(self, stored: DocumentState, day: date) -> tuple[DocumentState, Policy]:
        """Its state at the end of the day, from the one that was stored by then, and the policy that applied."""
        # Most of a wiki was stored once and never tracked, so there is nothing to work out and no policy applies.
        if len(self.revisions) == 1 and not self.reviews and not stored.tracked:
            return stored, self.policies[0].policy
        entry = self.status_history.find_entry(day)
        return self.status_history.apply_entry(entry, stored, day), entry.phase.policy


def load_pasts(
    revisions: QuerySet[Revision], reviews: QuerySet[Review], head: Head, id_history: IdHistory
) -> Iterator[DocumentPast]:
    """The documents that have these revisions, in the order of their ids, as Attest knew them at `head`.

    Neither the revisions nor the reviews may be later than that.
    """
    policies = _load_policies(head)
    reviews_by_id = groupby(_read_reviews_at(reviews, head), itemgetter(0))
    reviewed_id, review_rows = next(reviews_by_id, (None, iter(())))

    rows = _read_revisions(revisions, id_history)
    for public_id, revision_rows in groupby(rows, itemgetter(0)):
        while reviewed_id is not None and reviewed_id < public_id:
            reviewed_id, review_rows = next(reviews_by_id, (None, iter(())))
        own_reviews = [review for _, review in review_rows] if reviewed_id == public_id else []

        # A document that was never tracked may have been deleted, and another added under its id.
        lifetime: list[StoredRevision] = []
        for _, revision in revision_rows:
            if revision.json:
                lifetime.append(revision)
            elif lifetime:
                yield DocumentPast(public_id, lifetime, (), policies, deleted_in=revision.number)
                lifetime = []
        if lifetime:
            yield DocumentPast(public_id, lifetime, own_reviews, policies)


def read_reviews(reviews: QuerySet[Review]) -> Iterator[tuple[str, PastReview]]:
    """Each with its document's id, in the order of those."""
    columns = ("event__body", "version", "reviewer", "withdrawn", "withdrawn_by_source", "recorded_at")
    rows = reviews.order_by("document__public_id").values_list("document__public_id", *columns)
    for public_id, body, version, reviewer, withdrawn, by_source, recorded_at in rows.iterator(ROWS_PER_FETCH):
        yield public_id, PastReview.build(events.decode(body), version, reviewer, withdrawn, by_source, recorded_at)


def _read_reviews_at(reviews: QuerySet[Review], head: Head) -> Iterator[tuple[str, PastReview]]:
    """A review's row is about the present, so what has happened to it since `head` is undone."""
    amendments = None
    for public_id, review in read_reviews(reviews):
        # The log is read once the rows have been chosen, so that it has every change that they show.
        if amendments is None:
            amendments = _load_later_amendments(head)
        for amendment in amendments.get(review.event.position, ()):
            if amendment.kind == "withdrawal":
                review.withdrawn = review.withdrawn_by_source = False
            else:
                review.version = (amendment.before or {}).get("version") or ""
                review.reviewer = review.event.reviewed_by or ""
        yield public_id, review


def _load_later_amendments(head: Head) -> dict[int, list[Event]]:
    """The withdrawals and corrections since `head`, the latest first, by the position of their review."""
    later = LogEntry.objects.filter(kind__in=["withdrawal", "correction"], position__gte=head.length)
    amendments: dict[int, list[Event]] = {}
    for event in later.order_by("-position").events():
        amendments.setdefault(int(str(event.subject)), []).append(event)
    return amendments


def _load_policies(head: Head) -> list[StoredPolicy]:
    policies = [StoredPolicy(0, LONG_AGO, read_policy())]
    estimates = misdated.estimate_commit_times()
    for version in PolicyVersion.objects.filter(revision__lte=head.revision).order_by("revision"):
        at = estimates.get(version.revision, version.at)
        policies.append(StoredPolicy(version.revision, at, read_policy(version.text)))
    return policies


def _read_revisions(revisions: QuerySet[Revision], id_history: IdHistory) -> Iterator[tuple[str, StoredRevision]]:
    """Each with its document's present id, in the order of those."""
    touched_ids = bulk.among(id_history.touched_ids)
    untouched = _add_times(revisions.exclude(document__in=touched_ids).order_by("document", "number"))
    if not id_history.touched_ids:
        return untouched

    # SQL cannot order the ids that have changed hands, and they are few.
    of_present = []
    of_deleted = []  # whose id has passed to another document
    for public_id, revision in _add_times(revisions.filter(document__in=touched_ids).order_by("number", "id")):
        present_id = id_history.at_revision(public_id, revision.number)
        if present_id is None:
            of_deleted.append((public_id, revision))
        else:
            of_present.append((present_id, revision))
    touched = sorted(of_deleted + of_present, key=itemgetter(0))
    return heapq.merge(untouched, touched, key=itemgetter(0))


def _add_times(revisions: QuerySet[Revision]) -> Iterator[tuple[str, StoredRevision]]:
    estimates = misdated.estimate_commit_times()
    rows = revisions.values_list("document", "number", "state").iterator(ROWS_PER_FETCH)
    for batch in bulk.batches(rows, ROWS_PER_FETCH):
        commits = Commit.objects.filter(revision__in={number for _, number, _ in batch})
        times = dict(commits.values_list("revision", "at"))
        for public_id, number, json in batch:
            yield public_id, StoredRevision(number, estimates.get(number, times[number]), json)
