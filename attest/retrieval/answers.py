"""Answers a retriever, from the cache or by replay, and counts what it asked for."""

from django.conf import settings
from django.db import OperationalError

from attest.accounts.models import Person
from attest.core.clock import clock
from attest.core.errors import Gone, Refused
from attest.retrieval import replay, stored, usage, visibility
from attest.retrieval.cache import cache
from scoring.clock import read_moment
from scoring.messages import Answer, Changes, Request, UsageReport
from scoring.snapshot import Snapshot

CATCH_UP_SECONDS = 2


def answer(request: Request, *, person: Person | None) -> Answer:
    """Answer a token of this person, or a service token. Neither replays nor a member's requests are counted."""
    if person and visibility.is_restricted(person):
        return visibility.answer_member(person, request, _answer_in_full)

    response = _answer_in_full(request)
    if not request.is_replay:
        usage.counter.add(request)
    return response


def answer_without_waiting(request: Request) -> Answer | None:
    """Answer a token that sees every document. Return None if that would need the database or the next poll."""
    snapshot = cache.snapshot
    stale = cache.database_away
    if request.is_replay or snapshot is None or not (stale or cache.is_fresh()):
        return None
    if request.min_revision is not None and request.min_revision > snapshot.revision:
        return None

    response = snapshot.answer(request, stale=stale)
    usage.counter.add(request)
    return response


def read_snapshot(*, person: Person | None) -> Changes:
    """Return every document's facts, and the policy."""
    visibility.require_unrestricted(person)

    snapshot, stale = cache.current()
    with snapshot.lock:
        return Changes(
            revision=snapshot.revision,
            committed_at=snapshot.committed_at,
            stale=stale,
            time_zone=settings.TIME_ZONE,
            policy=snapshot.policy_text,
            documents=list(snapshot.index.documents.values()),
        )


def read_changes(since: int, *, person: Person | None) -> Changes:
    """Return what leads from that revision to the present one."""
    visibility.require_unrestricted(person)

    snapshot, stale = get_snapshot_at_least(since, "since")
    with snapshot.lock:
        revision = snapshot.revision
        committed_at = snapshot.committed_at

    if revision == since:
        return Changes(
            revision=revision,
            committed_at=committed_at,
            since=since,
            since_committed_at=committed_at,
            stale=stale,
            time_zone=settings.TIME_ZONE,
            documents=[],
        )

    if stale:
        _catch_up()
    stored.check_known(since, "since")
    return stored.changes(since, revision)


def add_usage(report: UsageReport, *, person: Person | None) -> None:
    """Add the counts of a client that scores in its own process."""
    visibility.require_unrestricted(person)
    usage.save(report)


def get_snapshot_at_least(revision: int | None, field: str) -> tuple[Snapshot, bool]:
    """Return the present snapshot, and whether it is stale, once it has reached the revision."""
    snapshot, stale = cache.current()
    if revision is None or snapshot.revision >= revision:
        return snapshot, stale

    _catch_up()
    snapshot, stale = cache.current()
    if snapshot.revision < revision:
        raise Gone(f"There is no revision {revision} here. The latest is {snapshot.revision}.", field)
    return snapshot, stale


def _answer_in_full(request: Request) -> Answer:
    if request.is_replay:
        return _replay(request)

    snapshot, stale = get_snapshot_at_least(request.min_revision, "min_revision")
    return snapshot.answer(request, stale)


def _replay(request: Request) -> Answer:
    revision = _find_revision(request)
    if request.min_revision is not None and revision < request.min_revision:
        raise Refused(f"min_revision is later than the revision asked for, {revision}.", "min_revision")

    present, stale = get_snapshot_at_least(revision, "revision")
    if present.revision == revision:
        response = present.answer(request)
        # The present may move on at any moment, so only the response can tell which revision it came from.
        if response.revision == revision:
            return response

    if stale:
        _catch_up()
    return replay.load_for_keys(request.keys, revision, present, request.source).answer(request)


def _find_revision(request: Request) -> int:
    """Return the revision that a replay names, by its number or by a moment."""
    if request.revision is not None:
        if request.known_at is not None:
            raise Refused("Give `revision` or `known_at`, not both.", "known_at")
        return request.revision

    _catch_up()
    moment = read_moment(request.known_at or "", "known_at")
    return stored.revision_at(clock(moment).now)


def _catch_up() -> None:
    """Wait for the cache to read the database. A query on a hung database would hold a retriever's thread."""
    if cache.following and not cache.refresh(CATCH_UP_SECONDS):
        raise OperationalError("The latest revision cannot be read.")
