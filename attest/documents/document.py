"""A document with all its fields: the value that is stored, revised and passed around. Needs no Django."""

import re
from datetime import date, datetime
from typing import Any

import msgspec

from attest.core.errors import Refused
from scoring.facts import Facts
from scoring.keys import MAX_KEY_LENGTH

MAX_DOCUMENTS = 2_000_000
SURROGATE = re.compile("[\ud800-\udfff]")


class Document(Facts, frozen=True, kw_only=True):
    """`doc_class` and `changed_since_review` are derived when it is saved; a class is given through `given_class`."""

    title: str = ""
    space: str = ""
    path: str = ""
    template: str = ""
    given_class: str = ""
    version: str = ""
    owner: str = ""
    delegates: tuple[str, ...] = ()
    source: str = ""
    recorded_at: datetime | None = None
    reviewed_version: str = ""
    last_review: int | None = None  # its position in the log
    submitted_by: str = ""  # who made it a draft, for the four-eyes rule
    snoozed_until: date | None = None
    flagged: bool = False  # by a reader, as out of date
    gone: bool = False  # from its source

    @property
    def name(self) -> str:
        return self.title or self.id


encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder(Document).decode


def differences(old: Document, new: Document, fields: tuple[str, ...]) -> dict[str, dict[str, Any]]:
    """An event's `before` and `after`: those of the fields that differ."""
    changed = [field for field in fields if getattr(old, field) != getattr(new, field)]
    return {
        "before": {field: getattr(old, field) for field in changed},
        "after": {field: getattr(new, field) for field in changed},
    }


def as_seen(document: Document) -> dict[str, str | None]:
    """What an event says of the document that it is about."""
    return {
        "document": document.id,
        "title": document.title or None,
        "version": document.version or None,
        "owner": document.owner or None,
        "doc_class": document.doc_class,
    }


def check_text(text: str, field: str, limit: int = MAX_KEY_LENGTH) -> str:
    """PostgreSQL stores no NUL and indexes no more than about 2,700 bytes, so the limit counts bytes."""
    if SURROGATE.search(text):
        raise Refused(f"{field} is not valid UTF-8.", field)
    if "\0" in text:
        raise Refused(f"{field} holds a NUL character.", field)
    if len(text.encode()) > limit:
        raise Refused(f"{field} is longer than the limit of {limit:,} bytes.", field)
    return text
