"""Whose factors a change of policy would move."""

import heapq
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from scoring.clock import Clock
from scoring.factor import factor
from scoring.facts import Facts
from scoring.policy import DEFAULT_PROFILE, Policy, Profile

MAX_LARGEST_MOVES = 10


class Move(Struct, frozen=True, order=True):
    """A change of one document's factor under one profile. Moves sort by their size."""

    size: float
    id: str
    profile: str
    before: float
    after: float


class Movers(Struct):
    """`rising` and `falling` count documents by profile and present class."""

    documents: int = 0
    reclassed: int = 0
    rescheduled: int = 0
    rising: Counter[tuple[str, str]] = field(default_factory=Counter)
    falling: Counter[tuple[str, str]] = field(default_factory=Counter)
    largest: list[Move] = []


class ProfilePair(NamedTuple):
    name: str
    old: Profile
    new: Profile


def find_movers(documents: Iterable[tuple[Facts, Facts]], old: Policy, new: Policy, clock: Clock) -> Movers:
    """Compares every factor under two policies. Each document comes twice: as the old and the new one class it."""
    all_profiles = _pair_profiles(old, new)
    changed_profiles = [pair for pair in all_profiles if _drop_unused(pair.old) != _drop_unused(pair.new)]

    movers = Movers()
    for old_facts, new_facts in documents:
        movers.documents += 1

        profiles = changed_profiles
        if old_facts.doc_class != new_facts.doc_class:
            movers.reclassed += 1
            profiles = all_profiles
        if old.due_on(old_facts, clock) != new.due_on(new_facts, clock):
            movers.rescheduled += 1
            profiles = all_profiles

        moves = []
        for profile in profiles:
            before = factor(old_facts, old, profile.old, clock)
            after = factor(new_facts, new, profile.new, clock)
            if before == after:
                continue

            counts = movers.rising if after > before else movers.falling
            counts[profile.name, old_facts.doc_class] += 1
            moves.append(Move(abs(after - before), id=old_facts.id, profile=profile.name, before=before, after=after))

        if moves:
            _keep_largest(movers.largest, moves)

    movers.largest.sort(reverse=True)
    return movers


def _pair_profiles(old: Policy, new: Policy) -> list[ProfilePair]:
    """Pairs profiles by name. One that the old policy lacks is compared with its default."""
    return [
        ProfilePair(name=name, old=old.profiles.get(name, old.profile()), new=profile)
        for name, profile in new.profiles.items()
    ]


def _drop_unused(profile: Profile) -> Profile:
    if profile.use_classes:
        return profile
    return replace(profile, classes={})


def _keep_largest(heap: list[Move], moves: list[Move]) -> None:
    """Adds the largest of one document's moves to the heap. The default profile wins a tie."""
    largest = max(moves, key=lambda move: (move.size, move.profile == DEFAULT_PROFILE))
    heapq.heappush(heap, largest)
    if len(heap) > MAX_LARGEST_MOVES:
        heapq.heappop(heap)
