"""Live shadow. It sees a sample of rerank requests after their responses have gone, so it cannot touch one."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import timedelta

import msgspec
from django.db import transaction
from django.utils import timezone

from attest.core.clock import clock
from attest.core.errors import Refused
from attest.documents import policies
from attest.history.events import Actor
from attest.history.log import writing
from attest.policy.models import Trial
from scoring.analysis.ranker import Ranker
from scoring.analysis.shadow import Outcome, Tally, compare
from scoring.messages import RerankRequest
from scoring.policy import read_policy
from scoring.snapshot import Snapshot

# In seconds. A worker brings a sample every ten, so the budget is 3% of its time whatever the size of the lists.
BUDGET, PAUSE = 0.3, 0.005


def start(hours: int, *, actor: Actor, policy: str = "", profile: str = "") -> Trial:
    """Ends the one that is running. The write's lock keeps two from starting at once."""
    with writing(actor) as write:
        live = policies.current()
        if not policy:
            live.profile(profile)
        elif read_policy(policy).rules != live.rules:
            raise Refused("A live shadow cannot try other class rules. Use `attest shadow` for those.")
        stop()
        author, ends_at = actor.email or actor.name, write.now + timedelta(hours=hours)
        return Trial.objects.create(
            policy=policy, profile=profile, author=author, started_at=write.now, ends_at=ends_at
        )


def stop() -> None:
    Trial.objects.running().update(ends_at=timezone.now())


def tally(trial: Trial) -> Tally:
    return msgspec.json.decode(trial.tally, type=Tally)


def observe(sample: Iterable[RerankRequest], snapshot: Snapshot) -> None:
    if not (trial := Trial.objects.running().first()):
        return
    outcomes = list(_outcomes(trial, sample, snapshot))
    with transaction.atomic():
        trial = Trial.objects.select_for_update().get(pk=trial.pk)
        counts = tally(trial)
        for outcome in outcomes:
            counts.add(outcome)
        Trial.objects.filter(pk=trial.pk).update(tally=msgspec.json.encode(counts).decode())


def _outcomes(trial: Trial, sample: Iterable[RerankRequest], snapshot: Snapshot) -> Iterator[Outcome]:
    """Both sides are ranked again, so that a review since the response does not count as a move."""
    deadline, now = time.thread_time() + BUDGET, clock()
    for request in sample:
        with snapshot.lock, suppress(Refused):  # a profile that one side lacks
            index, live = snapshot.index, snapshot.policy
            candidate = Ranker(index, read_policy(trial.policy) if trial.policy else live, now, trial.profile or None)
            yield compare(request, Ranker(index, live, now), candidate, index)
        if time.thread_time() > deadline:
            return
        time.sleep(PAUSE)  # lets the requests that wait for the lock go first
