"""Tracks the documents in a pasted list of links."""

import re

from attest.accounts.names import parse_owner
from attest.core.clock import clock
from attest.core.errors import Refused, TooLarge
from attest.documents.actions import editing
from attest.documents.limits import check_text
from attest.documents.lookup import find_documents
from attest.history.events import Actor
from attest.imports.records import Listing, Record
from attest.imports.runner import import_records
from scoring.keys import canonical
from scoring.urls import without_chunk

SOURCE = "Pasted links"
MAX_LINKS = 1_000
# Brackets belong to a link only in pairs, and the punctuation of a sentence around it does not.
LINK = re.compile(r"https?://(?:[^\s<>\"()\[\]]|\([^\s()]*\))+(?<![.,;:])", re.IGNORECASE)


def track(text: str, owner: str, *, actor: Actor) -> tuple[int, int]:
    """Returns how many became tracked, and how many already were. A link that the register lacks is added to it."""
    owner = parse_owner(owner)
    today = clock().today
    keys = _read_keys(text)
    found = find_documents(keys)

    new_urls: dict[str, str] = {}
    for key in keys:
        if key in found:
            continue
        if not LINK.fullmatch(key):
            raise Refused(f"{key[:200]!r} is neither a link nor a document's id. Nothing was changed.", "links")
        new_urls.setdefault(canonical(key), without_chunk(key))
    records = [Record(id=url, url=url, default_owner=owner, first_review_on=today) for url in new_urls.values()]
    added = import_records(SOURCE, Listing(records), actor=actor).added

    known = set(found.values())
    plan = {
        document.public_id: editing.FirstReview(document.owner_name or owner, today)
        for document in known
        if not document.tracked
    }
    editing.track(plan, actor=actor)
    return added + len(plan), len(known) - len(plan)


def _read_keys(text: str) -> list[str]:
    """The links in each line. A line without any is taken for a document's id."""
    keys: list[str] = []
    for typed_line in text.splitlines():
        line = check_text(typed_line.strip(), "links")
        if line:
            keys += LINK.findall(line) or [line]
        if len(keys) > MAX_LINKS:
            raise TooLarge(f"Paste at most {MAX_LINKS:,} links at a time, or upload them as a table.", "links")
    return keys
