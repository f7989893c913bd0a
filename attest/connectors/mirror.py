"""What Attest remembers of a wiki or a library between runs, so that it need ask only for what has changed."""

from collections.abc import Mapping
from datetime import datetime

from msgspec import Struct

MAX_DEPTH = 100


class Item(Struct, frozen=True, gc=False, kw_only=True, omit_defaults=True):
    """A page, a file or a folder. It names only its parent, because a move or a rename above it is not reported."""

    title: str
    parent: str = ""
    folder: bool = False
    space: str = ""
    version: str = ""
    updated_at: datetime | None = None
    archived: bool = False
    owner: str = ""
    links: tuple[str, ...] = ()


def ancestry(items: Mapping[str, Item], item: Item) -> list[Item]:
    """From the highest known ancestor down to the item."""
    line = [item]
    while line[0].parent in items and len(line) < MAX_DEPTH:
        line.insert(0, items[line[0].parent])
    return line


def path(items: Mapping[str, Item], item: Item) -> str:
    return "/".join(one.title for one in ancestry(items, item) if one.title)
