"""The Merkle tree of RFC 6962, built from left to right in logarithmic memory. Needs no Django."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import NamedTuple

HASH_SIZE = 32


class Subtree(NamedTuple):
    start: int
    size: int


def hash_children(left: bytes, right: bytes) -> bytes:
    return sha256(b"\1" + left + right).digest()


class Frontier:
    """A growing tree, held as the roots of its complete subtrees: one for each bit that is set in its size."""

    def __init__(self) -> None:
        self.size = 0
        self._roots: list[bytes] = []

    def fits(self, leaves: int) -> bool:
        """Whether a complete subtree of so many leaves can come next."""
        is_power_of_two = leaves > 0 and leaves.bit_count() == 1
        return is_power_of_two and self.size % leaves == 0

    def add(self, digest: bytes, leaves: int = 1) -> None:
        """Appends a leaf, or the root of a complete subtree of so many leaves."""
        # Subtrees of equal size merge, as the digits carry when one is added to a binary number.
        carry = self.size // leaves
        while carry & 1:
            digest = hash_children(self._roots.pop(), digest)
            carry >>= 1

        self._roots.append(digest)
        self.size += leaves

    def root(self) -> bytes:
        if not self._roots:
            return sha256().digest()

        digest = self._roots[-1]
        for left in reversed(self._roots[:-1]):
            digest = hash_children(left, digest)
        return digest


def compute_root(digests: Iterable[bytes]) -> bytes:
    frontier = Frontier()
    for digest in digests:
        frontier.add(digest)
    return frontier.root()


def split_into_subtrees(start: int, end: int) -> Iterator[Subtree]:
    """Yields the fewest complete subtrees that cover the leaves from `start` up to, but not including, `end`."""
    while start < end:
        size = 1
        while start % (2 * size) == 0 and start + 2 * size <= end:
            size *= 2
        yield Subtree(start, size)
        start += size
