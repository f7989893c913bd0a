"""What a connector is given for one run, and what it hands back."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import msgspec

from attest.imports.models import Connection
from attest.imports.records import Listing

T = TypeVar("T")


class Visit(msgspec.Struct, frozen=True):
    """`keep_alive` renews the run's lease, and raises if the run should stop."""

    connection: Connection
    secret: str
    memory: str
    keep_alive: Callable[[], None]

    def recall(self, shape: type[T]) -> T:
        return msgspec.json.decode(self.memory or "{}", type=shape)


class Findings(NamedTuple):
    """`listing` is everything in the source, or None if nothing has changed. `memory` comes back at the next visit."""

    listing: Listing | None
    memory: object
