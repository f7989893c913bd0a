"""Measures what a YAML text would be with its aliases written out, without building it."""

import re

import yaml
from msgspec import Struct

# A base loader converts no value, so each stays the text that was typed.
Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
BLOCK_INDICATOR = re.compile(r"[-?:](?!\S)")


class Extent(Struct, frozen=True):
    """What an alias adds wherever it is used."""

    size: int = 0
    depth: int = 0


class OpenCollection(Struct):
    """A list or a mapping whose end has not been reached."""

    anchor: str | None
    size_before: int
    level: int
    deepest_level: int


def is_within_limits(text: str, max_size: int, max_depth: int) -> bool:
    """Tell whether the text stays within the limits. Its size is that of its scalars, and 1 for each collection."""
    # Not parsing the usual short front matter twice saves a tenth of an import of 6,000 pages.
    if _is_plainly_within_limits(text, max_size, max_depth):
        return True

    size = 0
    extents: dict[str | None, Extent] = {}
    stack = [OpenCollection(anchor=None, size_before=0, level=0, deepest_level=0)]

    for event in yaml.parse(text, Loader):
        current = stack[-1]

        if isinstance(event, yaml.ScalarEvent):
            length = max(len(event.value), 1)
            extents[event.anchor] = Extent(size=length)
            size += length
        elif isinstance(event, yaml.CollectionStartEvent):
            level = current.level + 1
            stack.append(OpenCollection(event.anchor, size_before=size, level=level, deepest_level=level))
            # An alias to a collection from within itself is endless.
            extents[event.anchor] = Extent(depth=max_depth)
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            stack.pop()
            parent = stack[-1]
            extents[current.anchor] = Extent(size - current.size_before, current.deepest_level - parent.level)
            parent.deepest_level = max(parent.deepest_level, current.deepest_level)
        elif isinstance(event, yaml.AliasEvent):
            extent = extents.get(event.anchor, Extent())
            current.deepest_level = max(current.deepest_level, current.level + extent.depth)
            size += extent.size

        if size > max_size or stack[-1].deepest_level > max_depth:
            return False

    return True


def _is_plainly_within_limits(text: str, max_size: int, max_depth: int) -> bool:
    """Only an anchor with an alias repeats anything. An indicator opens one level, and a bracket at most two."""
    if ("&" in text and "*" in text) or len(text) > max_size // 4:
        return False
    brackets = text.count("[") + text.count("{")
    return len(BLOCK_INDICATOR.findall(text)) + 2 * brackets <= max_depth
