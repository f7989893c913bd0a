"""Counts in words, for messages. Needs no Django."""


def count_of(count: int, noun: str) -> str:
    """Such as “1 review” or “1,200 reviews”."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"
