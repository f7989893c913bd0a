"""Reads the facts and the policy from the revisions: as they stand, or as they stood."""

from datetime import datetime

import msgspec
from django.conf import settings
from django.db.models import Max

from attest.core.clock import MAX_AHEAD
from attest.core.errors import Gone
from attest.documents import policies, revisions
from attest.documents.models import Revision
from attest.history import misdated
from attest.history.log import head
from attest.history.models import Commit
from scoring.facts import Facts
from scoring.messages import Changes
from scoring.snapshot import Snapshot

# About one import batch. Requests get their turn between two steps.
CATCH_UP_STEP = 5_000

decode = msgspec.json.Decoder(Facts).decode


def load(revision: int | None = None) -> Snapshot:
    """Every document, now or at a revision, in a snapshot that is the caller's own."""
    if revision is None:
        revision = head().revision
    else:
        check_known(revision)
    documents = map(decode, revisions.snapshots_at(revision))
    return Snapshot(documents, policies.text(revision), revision, settings.ZONE, committed_at(revision))


def catch_up(snapshot: Snapshot, revision: int) -> None:
    while snapshot.revision < revision:
        ahead = Revision.objects.filter(number__gt=snapshot.revision, number__lte=revision).order_by("number")
        step_end = ahead.values_list("number", flat=True)[CATCH_UP_STEP - 1 :].first() or revision
        step = changes(snapshot.revision, step_end)
        snapshot.advance(step_end, step.documents, step.forgotten, step.policy, step.committed_at)


def changes(since: int, revision: int) -> Changes:
    latest = dict(revisions.changes(since, revision))
    policy = policies.text(revision)
    return Changes(
        revision=revision,
        committed_at=committed_at(revision),
        since=since,
        since_committed_at=committed_at(since),
        time_zone=settings.TIME_ZONE,
        policy=None if policy == policies.text(since) else policy,
        forgotten=[public_id for public_id, state in latest.items() if not state],
        documents=[decode(state) for state in latest.values() if state],
    )


def revision_at(moment: datetime) -> int:
    """The revision that was in force then."""
    revisions_then = [revision for revision, at in misdated.estimate_commit_times().items() if at <= moment]
    latest = Commit.objects.filter(at__lte=moment).order_by("at").last()
    if latest is not None:
        # After the clock is set back by an hour, a later revision has an earlier time.
        nearby = Commit.objects.filter(at__range=(latest.at - MAX_AHEAD, moment))
        revisions_then.append(nearby.aggregate(last=Max("revision"))["last"])
    return max(revisions_then, default=0)


def committed_at(revision: int) -> datetime | None:
    return Commit.objects.filter(revision=revision).values_list("at", flat=True).first()


def can_catch_up(snapshot: Snapshot) -> bool:
    """Whether its revision is one of this database's. One that was restored from a copy uses numbers again."""
    return is_known(snapshot.revision) and committed_at(snapshot.revision) == snapshot.committed_at


def is_known(revision: int) -> bool:
    return revision == 0 or Commit.objects.filter(revision=revision).exists()


def check_known(revision: int, field: str = "revision") -> None:
    if not is_known(revision):
        raise Gone(f"There is no revision {revision} here.", field)
