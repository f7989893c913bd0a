"""What a message says, whichever way it travels."""

from msgspec import Struct

MAX_LINE_LENGTH = 200


class ListItem(Struct, frozen=True):
    title: str
    detail: str
    url: str


class Content(Struct, frozen=True):
    subject: str
    text: str
    button_label: str = ""
    button_url: str = ""
    items: tuple[ListItem, ...] = ()
    notes: tuple[str, ...] = ()
    small_print: str = ""


def shorten_to_line(text: str) -> str:
    """Makes one short line of a text. A line break in a title could pass for a line of ours, or for a mail header."""
    line = " ".join(text.split())
    if len(line) <= MAX_LINE_LENGTH:
        return line
    return f"{line[: MAX_LINE_LENGTH - 1]}…"
