"""Counts in words, for messages. Needs no Django."""

from collections.abc import Sequence


def count_of(count: int, noun: str) -> str:
    """Such as “1 review” or “1,200 reviews”."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def join_first(texts: Sequence[str], most: int, separator: str = ", ") -> str:
    """Such as “a, b, and 1,200 more”."""
    if len(texts) <= most:
        return separator.join(texts)
    return separator.join([*texts[:most], f"and {len(texts) - most:,} more"])
