"""Checkpoints and proofs from the live log."""

import heapq
import os
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from attest.history.models import Issued, LogEntry, SigningKey, Tile
from attest.history.proofs.bundle import Node
from attest.history.proofs.checkpoints import Checkpoint, Signer
from attest.history.proofs.tree import root, subtrees

TILE = 256
# Stands in for an event that was removed behind the guards, so that a bundle can still be made to show it.
MISSING = bytes(32)


def signer() -> Signer:
    return Signer(bytes(SigningKey.objects.get_or_create(pk=1, defaults={"seed": os.urandom(32)})[0].seed))


class Tree:
    """The log's first `size` events. Whole tiles are hashed once and kept, so few leaves are read again."""

    def __init__(self, size: int) -> None:
        self.size, self._leaves = size, lru_cache(maxsize=1)(self._read_leaves)
        self._tiles = dict[int, Any](Tile.objects.values_list("number", "hash"))
        new = {number: root(self._leaves(number)) for number in range(size // TILE) if number not in self._tiles}
        Tile.objects.bulk_create([Tile(number, new[number]) for number in new], ignore_conflicts=True)
        self._tiles |= new

    def checkpoint(self) -> Checkpoint:
        whole, rest = divmod(self.size, TILE)
        last = [self._hash(whole * TILE, rest)] if rest else []
        signed = signer().checkpoint(self.size, root([*(self._tiles[number] for number in range(whole)), *last]))
        Issued.objects.get_or_create(size=signed.size, defaults={"root": signed.root})
        return signed

    def nodes(self, shown: Iterable[int]) -> Iterator[Node]:
        """Those leaves, and subtrees over all the others. None straddles a checkpoint, so each can be checked."""
        sizes = Issued.objects.filter(size__lt=self.size).order_by("size").values_list("size", flat=True)
        stops = ((size, False) for size in [*sizes, self.size])
        end = 0
        for position, is_shown in heapq.merge(stops, ((position, True) for position in shown)):
            for start, size in subtrees(end, position):
                yield Node(start, size, self._hash(start, size), False)
            if is_shown:
                yield Node(position, 1, self._leaves(position // TILE)[position % TILE], True)
            end = position + is_shown

    def _hash(self, start: int, size: int) -> bytes:
        first, offset = divmod(start, TILE)
        if size >= TILE:
            return root(self._tiles[number] for number in range(first, first + size // TILE))
        return root(self._leaves(first)[offset : offset + size])

    def _read_leaves(self, tile: int) -> list[bytes]:
        start = tile * TILE
        stored = dict[int, Any](
            LogEntry.objects.filter(position__range=(start, start + TILE - 1)).values_list("position", "hash")
        )
        return [stored.get(position, MISSING) for position in range(start, start + TILE)]
