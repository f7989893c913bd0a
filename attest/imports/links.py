"""Tracks the documents in a pasted list of links."""

import re
from itertools import islice

from attest.accounts.names import owner_name
from attest.core.clock import clock
from attest.core.errors import Refused, TooLarge
from attest.documents import decisions, register
from attest.documents.document import check_text
from attest.history.events import Actor
from attest.imports.records import Listing, Record
from attest.imports.runner import import_records
from scoring.keys import canonical

SOURCE, MAX_LINKS = "Pasted links", 1_000
# Brackets belong to a link only in pairs, and the punctuation of a sentence around it does not.
LINK = re.compile(r"https?://(?:[^\s<>\"()\[\]]|\([^\s()]*\))+(?<![.,;:])", re.IGNORECASE)


def track(text: str, owner: str, *, actor: Actor) -> tuple[int, int]:
    """Returns how many became tracked, and how many already were. A link that the register lacks is added to it."""
    owner, today = owner_name(owner), clock().today
    lines = (check_text(line.strip(), "links") for line in text.splitlines() if line.strip())
    keys = list(islice((key for line in lines for key in LINK.findall(line) or [line]), MAX_LINKS + 1))
    if len(keys) > MAX_LINKS:
        raise TooLarge(f"Paste at most {MAX_LINKS:,} links at a time, or upload them as a table.", "links")
    found = {key: register.find(key) for key in dict.fromkeys(keys)}
    unknown = [key for key, document in found.items() if not document]
    if strays := [key for key in unknown if not LINK.fullmatch(key)]:
        raise Refused(f"{strays[0][:200]!r} is neither a link nor a document's id. Nothing was changed.", "links")
    urls = {canonical(key): key.partition("#")[0] for key in reversed(unknown)}.values()
    records = [Record(id=url, url=url, default_owner=owner, first_review_on=today) for url in urls]
    added = import_records(SOURCE, Listing(records), actor=actor).added
    known = {document.id: document for document in found.values() if document}
    plan = {one.id: (one.owner or owner, today) for one in known.values() if not one.tracked}
    decisions.track(plan, actor=actor)
    return added + len(plan), len(known) - len(plan)
