"""What a message says, whichever way it travels."""

from msgspec import Struct


class Line(Struct, frozen=True):
    title: str
    detail: str
    url: str


class Letter(Struct, frozen=True):
    subject: str
    text: str
    button: str = ""
    url: str = ""
    lines: tuple[Line, ...] = ()
    notes: tuple[str, ...] = ()
    small_print: str = ""


def one_line(text: str, limit: int = 200) -> str:
    """A line break in a title could otherwise pass for a line of ours, or for a header."""
    text = " ".join(text.split())
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
