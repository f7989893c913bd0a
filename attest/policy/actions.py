"""Starting and stopping a live shadow, and adding to its counts. `documents.actions.policy` changes the policy."""

from collections.abc import Iterable
from datetime import timedelta

import msgspec
from django.db import transaction
from django.utils import timezone

from attest.core.errors import Refused
from attest.documents import policies
from attest.history.events import Actor
from attest.history.log import writing
from attest.policy.models import LiveShadow
from scoring.analysis.shadow import Outcome
from scoring.policy import read_new_policy


def start_shadow(hours: int, *, actor: Actor, policy: str = "", profile: str = "", comment: str = "") -> LiveShadow:
    """Stops the one that is running. The write's lock keeps two from starting at once."""
    with writing(actor) as write:
        _check_candidate(policy, profile)
        stop_shadow()
        return LiveShadow.objects.create(
            policy=policy,
            profile=profile,
            comment=comment,
            baseline_revision=write.revision,
            author=actor.email_or_name,
            started_at=write.now,
            ends_at=write.now + timedelta(hours=hours),
        )


def stop_shadow() -> None:
    LiveShadow.objects.running().update(ends_at=timezone.now())


@transaction.atomic
def record_outcomes(shadow_pk: int, outcomes: Iterable[Outcome]) -> None:
    """Every web worker adds to the same tally, so it is read again under a lock."""
    shadow = LiveShadow.objects.select_for_update().get(pk=shadow_pk)

    tally = shadow.read_tally()
    for outcome in outcomes:
        tally.add(outcome)

    shadow.tally = msgspec.json.encode(tally).decode()
    shadow.save(update_fields=["tally"])


def _check_candidate(policy: str, profile: str) -> None:
    in_force = policies.current()
    if not policy:
        in_force.profile(profile)  # refuses a name that the policy lacks
    elif read_new_policy(policy).rules != in_force.rules:
        raise Refused("A live shadow cannot try other class rules. Use `attest shadow` for those.")
