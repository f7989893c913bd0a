"""Checkpoints and proofs from the live log."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from functools import lru_cache

from attest.history.models import Issued, LogEntry, SigningKey, Tile
from attest.history.proofs.bundle import Node
from attest.history.proofs.checkpoints import Checkpoint, Signer
from attest.history.proofs.tree import compute_root, split_into_subtrees

TILE_SIZE = 256
# Stands in for an event that was removed behind the guards, so that a bundle can still be made to show it.
MISSING_HASH = bytes(32)


def get_signer() -> Signer:
    """Returns the signer with this log's key, which is made on first use."""
    key, _ = SigningKey.objects.get_or_create(pk=1, defaults={"seed": os.urandom(32)})
    return Signer(bytes(key.seed))


class Tree:
    """The Merkle tree over the log's first `size` events.

    A tile is a run of `TILE_SIZE` events. The root of each whole tile is stored, so few events are read again.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        # Proofs go from left to right, so only the tile that was read last is needed again.
        self._get_leaves = lru_cache(maxsize=1)(_read_leaves)
        self._tile_roots = _load_tile_roots(size // TILE_SIZE)

    def checkpoint(self) -> Checkpoint:
        """Signs the tree's root, and records that this checkpoint was issued."""
        whole_tiles, remainder = divmod(self.size, TILE_SIZE)
        roots = self._tile_roots[:whole_tiles]
        if remainder:
            roots.append(self._hash_subtree(whole_tiles * TILE_SIZE, remainder))

        checkpoint = get_signer().sign_checkpoint(self.size, compute_root(roots))
        Issued.objects.get_or_create(size=checkpoint.size, defaults={"root": checkpoint.root})
        return checkpoint

    def nodes(self, shown: Iterable[int]) -> Iterator[Node]:
        """Yields the leaves at these ascending positions, and subtrees over all the others.

        No subtree straddles an issued checkpoint, so that the proofs can be checked against each of those.
        """
        issued = Issued.objects.filter(size__lt=self.size).order_by("size")
        checkpoint_sizes = deque(issued.values_list("size", flat=True))

        start = 0
        for position in shown:
            if start < position:
                yield from self._cover_gap(start, position, checkpoint_sizes)
            leaves = self._get_leaves(position // TILE_SIZE)
            yield Node(start=position, size=1, hash=leaves[position % TILE_SIZE], shown=True)
            start = position + 1
        yield from self._cover_gap(start, self.size, checkpoint_sizes)

    def _cover_gap(self, start: int, end: int, checkpoint_sizes: deque[int]) -> Iterator[Node]:
        """Yields subtrees over events that are not shown. Takes the checkpoints that it passes off the queue."""
        while start < end:
            while checkpoint_sizes and checkpoint_sizes[0] <= start:
                checkpoint_sizes.popleft()
            stop = min(checkpoint_sizes[0], end) if checkpoint_sizes else end

            for subtree in split_into_subtrees(start, stop):
                subtree_hash = self._hash_subtree(subtree.start, subtree.size)
                yield Node(start=subtree.start, size=subtree.size, hash=subtree_hash, shown=False)
            start = stop

    def _hash_subtree(self, start: int, size: int) -> bytes:
        """The subtree is either a run of whole tiles or a part of one tile."""
        tile, offset = divmod(start, TILE_SIZE)
        if size >= TILE_SIZE:
            return compute_root(self._tile_roots[tile : tile + size // TILE_SIZE])
        return compute_root(self._get_leaves(tile)[offset : offset + size])


def _load_tile_roots(count: int) -> list[bytes]:
    """Returns the roots of the first `count` tiles. Those that are not stored yet are computed and stored."""
    roots = {number: bytes(root) for number, root in Tile.objects.values_list("number", "hash")}

    new_tiles = []
    for number in range(count):
        if number not in roots:
            roots[number] = compute_root(_read_leaves(number))
            new_tiles.append(Tile(number=number, hash=roots[number]))
    Tile.objects.bulk_create(new_tiles, ignore_conflicts=True)

    return [roots[number] for number in range(count)]


def _read_leaves(tile: int) -> list[bytes]:
    """Returns the hash of each event in a tile."""
    start = tile * TILE_SIZE
    entries = LogEntry.objects.filter(position__range=(start, start + TILE_SIZE - 1))

    leaves = [MISSING_HASH] * TILE_SIZE
    for position, leaf in entries.values_list("position", "hash"):
        leaves[position - start] = bytes(leaf)
    return leaves
