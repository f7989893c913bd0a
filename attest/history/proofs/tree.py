"""The Merkle tree of RFC 6962, built from left to right in logarithmic memory. Needs no Django."""

from collections.abc import Iterable, Iterator
from functools import reduce
from hashlib import sha256


def parent(left: bytes, right: bytes) -> bytes:
    return sha256(b"\1" + left + right).digest()


class Frontier:
    """A growing tree, kept as the roots of its complete subtrees: one for each bit that is set in its size."""

    def __init__(self) -> None:
        self.size = 0
        self._peaks: list[bytes] = []

    def fits(self, leaves: int) -> bool:
        """Whether a complete subtree of so many leaves can come next."""
        return leaves > 0 and leaves.bit_count() == 1 and self.size % leaves == 0

    def add(self, digest: bytes, leaves: int = 1) -> None:
        carry = self.size // leaves
        while carry & 1:
            digest = parent(self._peaks.pop(), digest)
            carry >>= 1
        self._peaks.append(digest)
        self.size += leaves

    def root(self) -> bytes:
        return reduce(lambda right, left: parent(left, right), self._peaks[::-1] or [sha256().digest()])


def root(digests: Iterable[bytes]) -> bytes:
    frontier = Frontier()
    for digest in digests:
        frontier.add(digest)
    return frontier.root()


def subtrees(start: int, end: int) -> Iterator[tuple[int, int]]:
    """The start and size of each of the fewest complete subtrees that cover these leaves."""
    while start < end:
        size = 1
        while start % (2 * size) == 0 and start + 2 * size <= end:
            size *= 2
        yield start, size
        start += size
