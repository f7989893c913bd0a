"""How a document's text differs from the one that was reviewed. Needs no Django.

A `Change` holds none of the text. `ChangeDetails` do, and exist only where an admin has allowed that for the source.
"""

from datetime import date
from typing import Literal

from msgspec import Struct


class Edit(Struct, frozen=True):
    author: str  # a name; empty if the source gives none
    day: date


class Change(Struct, frozen=True, kw_only=True):
    """The result of comparing two versions. By default all that is known is that they differ."""

    from_version: str
    to_version: str
    differs: bool = True  # in words or in link targets
    share: float | None = None  # of the words that both have; below 1 if any word differs
    words_added: int | None = None
    words_removed: int | None = None
    edits: tuple[Edit, ...] = ()  # those that changed words or link targets, the latest first
    link: str = ""  # to the source's own comparison
    from_fingerprint: str = ""  # kept where the source has no history in which to find that text again


class Span(Struct, frozen=True, array_like=True):
    kind: Literal["same", "added", "removed"]
    text: str  # each word follows a space, or a line feed if it starts a paragraph or a line of code


class Passage(Struct, frozen=True):
    heading: str  # the one that it stands under; empty above the first
    spans: tuple[Span, ...]


class ChangeDetails(Struct, frozen=True, kw_only=True, omit_defaults=True):
    messages: tuple[str, ...] = ()  # one for each of the change's edits
    passages: tuple[Passage, ...] = ()
    is_cut: bool = False  # more has changed than the passages show
    links_added: tuple[str, ...] = ()
    links_removed: tuple[str, ...] = ()


class EditWithMessage(Edit, frozen=True):
    message: str  # empty without the change's details


def list_edits(change: Change, details: ChangeDetails | None) -> list[EditWithMessage]:
    messages = dict(enumerate(details.messages)) if details else {}
    return [EditWithMessage(edit.author, edit.day, messages.get(index, "")) for index, edit in enumerate(change.edits)]
