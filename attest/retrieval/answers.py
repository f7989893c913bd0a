"""Answers a retriever, from memory or by replay, and keeps count. The fast lane and the views both come here."""

from django.conf import settings
from django.db import OperationalError

from attest.core.clock import clock
from attest.core.errors import Gone, Refused
from attest.retrieval import counts, replay, stored
from attest.retrieval.cache import mirror
from scoring.clock import read_moment
from scoring.messages import Answer, Changes, Request
from scoring.snapshot import Snapshot

CATCH_UP_SECONDS = 2


def answer(request: Request) -> Answer:
    if request.is_replay:
        return _replayed(request)
    snapshot, stale = at_least(request.min_revision, "min_revision")
    response = snapshot.answer(request, stale)
    counts.tally.note(request)
    return response


def whole() -> Changes:
    snapshot, stale = mirror.current()
    with snapshot.lock:
        return Changes(
            revision=snapshot.revision,
            stale=stale,
            time_zone=settings.TIME_ZONE,
            policy=snapshot.policy_text,
            documents=list(snapshot.index.documents.values()),
        )


def changes(since: int) -> Changes:
    snapshot, stale = at_least(since, "since")
    if (revision := snapshot.revision) == since:
        return Changes(revision=revision, since=since, stale=stale, time_zone=settings.TIME_ZONE, documents=[])
    if stale:
        _catch_up()
    stored.check_known(since, "since")
    return stored.changes(since, revision)


def at_least(revision: int | None, field: str) -> tuple[Snapshot, bool]:
    """The present snapshot, and whether it is stale, once it has reached the revision."""
    snapshot, stale = mirror.current()
    if revision is None or snapshot.revision >= revision:
        return snapshot, stale
    _catch_up()
    snapshot, stale = mirror.current()
    if snapshot.revision < revision:
        raise Gone(f"There is no revision {revision} here. The latest is {snapshot.revision}.", field)
    return snapshot, stale


def _replayed(request: Request) -> Answer:
    revision = request.revision
    if revision is None:
        _catch_up()
        revision = stored.revision_at(clock(read_moment(request.known_at or "", "known_at")).now)
    elif request.known_at is not None:
        raise Refused("Give `revision` or `known_at`, not both.", "known_at")
    if revision < (request.min_revision or 0):
        raise Refused(f"min_revision is later than the revision asked for, {revision}.", "min_revision")
    present, stale = at_least(revision, "revision")
    # The present may move on at any moment, so only the response can tell which revision it came from.
    if present.revision == revision and (response := present.answer(request)).revision == revision:
        return response
    if stale:
        _catch_up()
    return replay.about(request.keys, revision, present).answer(request)


def _catch_up() -> None:
    if mirror.following and not mirror.refresh(CATCH_UP_SECONDS):
        raise OperationalError("The latest revision cannot be read.")
