"""Reads the facts and the policy from the database: as they stand, or as they stood."""

from collections.abc import Iterator
from datetime import datetime

import msgspec
from django.conf import settings

from attest.core.errors import Gone
from attest.documents import policies, register
from attest.documents.models import Entry, Revision
from attest.history.log import head
from attest.history.models import Commit
from scoring.facts import Facts
from scoring.messages import Changes
from scoring.snapshot import Snapshot

decode = msgspec.json.Decoder(Facts).decode


def load(revision: int | None = None) -> Snapshot:
    """Every document, now or at a revision, in a snapshot that is the caller's own."""
    if revision is not None:
        check_known(revision)
        return Snapshot(changes(0, revision).documents, policies.text(revision), revision, settings.ZONE)
    revision = head().revision
    snapshot = Snapshot(_entries(), policies.text(revision), revision, settings.ZONE)
    # Whatever was written during the reading is half seen, until it is read again.
    catch_up(snapshot, head().revision)
    return snapshot


def catch_up(snapshot: Snapshot, revision: int) -> None:
    """In steps of about one import batch, so that readers get their turn in between."""
    while snapshot.revision < revision:
        ahead = Revision.objects.filter(number__gt=snapshot.revision, number__lte=revision).order_by("number")
        step = ahead.values_list("number", flat=True)[register.BATCH - 1 :].first() or revision
        news = changes(snapshot.revision, step)
        snapshot.advance(step, news.documents, news.forgotten, news.policy)


def changes(since: int, revision: int) -> Changes:
    latest = {document: decode(state) if state else None for document, state in register.changes(since, revision)}
    policy = policies.text(revision)
    return Changes(
        revision=revision,
        since=since,
        time_zone=settings.TIME_ZONE,
        policy=None if policy == policies.text(since) else policy,
        forgotten=[document for document, facts in latest.items() if facts is None],
        documents=list(filter(None, latest.values())),
    )


def revision_at(moment: datetime) -> int:
    """The revision that was in force then."""
    commits = Commit.objects.filter(at__lte=moment).order_by("-at", "-revision")
    return commits.values_list("revision", flat=True).first() or 0


def is_known(revision: int) -> bool:
    return revision == 0 or Commit.objects.filter(revision=revision).exists()


def check_known(revision: int, field: str = "revision") -> None:
    if not is_known(revision):
        raise Gone(f"There is no revision {revision} here.", field)


def _entries() -> Iterator[Facts]:
    return map(decode, Entry.objects.values_list("state", flat=True).iterator(register.BATCH))
