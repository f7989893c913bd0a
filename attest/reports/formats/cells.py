"""How a CSV file and a workbook spell the values that a cell has no type for."""

from typing import Any

import msgspec


def to_text(value: bool | tuple[str, ...] | dict[str, Any]) -> str:
    """A list has one item a line, as an id may hold any separator. The rest is JSON."""
    if isinstance(value, tuple):
        return "\n".join(value)
    return msgspec.json.encode(value).decode()
