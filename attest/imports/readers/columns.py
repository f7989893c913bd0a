"""Which column of a table holds which field."""

import re
from collections.abc import Mapping, Sequence

from attest.imports.readers.values import word

# Each field's label, then the other headings that it goes by, the likeliest first.
HEADINGS = {
    "id": "ID, document id, doc id, page id, document, identifier, document number, doc no, reference, ref, key",
    "url": "Link, document url, page url, document link, web address, hyperlink",
    "aliases": "Other keys, alias",
    "title": "Title, document title, page title, document name, name, policy name, document, page",
    "space": "Space, space key, site",
    "path": "Path, file path, folder",
    "template": "Template",
    "doc_class": "Class, document class, document type, doc type, type, category",
    "owner": "Owner, document owner, owner email, owner email address, policy owner, owned by, responsible, team",
    "delegates": "Delegates, delegate",
    "approval_state": "State, approval status, document status, status",
    "reviewed_at": "Last reviewed, last reviewed on, last reviewed at, last reviewed date, last review date, "
    "last review, date of last review, date last reviewed, reviewed on, reviewed, date reviewed, reviewed date",
    "reviewed_by": "Reviewed by, last reviewed by, reviewer, actor",
    "review_interval": "Review interval, review frequency, review cycle, review period, review every, review in, "
    "interval, frequency",
    "next_review_on": "Next review, next review date, date of next review, next review due, review due, "
    "review due date, due on, due date, due",
    "updated_at": "Last updated, updated, updated on, last updated at, last modified, modified, modified at, "
    "modified on, date modified, last modified date, last edited, last edited time",
    "version": "Version, version number, revision",
    "family": "Family",
    "version_state": "Version state",
    "superseded_by": "Superseded by, replaced by, successor, successors",
    "outcome": "Outcome of a past review, review outcome, review result, result",
    "comment": "Comment on a past review, comments, notes, note",
}
LABELS = {field: headings.partition(",")[0] for field, headings in HEADINGS.items()}
OF_REVIEWS = ("id", "url", "reviewed_at", "reviewed_by", "outcome", "comment")
HEADER_WITHIN = 30  # rows of the top
UNIT = re.compile(r"\b(?:in )?(day|week|month|year)s\b")


def _squeezed(heading: str) -> str:
    return UNIT.sub("", word(re.sub(r"\([^()]*\)", "", heading[:200]))).replace(" ", "")


SPELLINGS = {field: [_squeezed(one) for one in (field, *headings.split(","))] for field, headings in HEADINGS.items()}


def guess(headers: Sequence[str]) -> dict[str, int]:
    """For each field that has a column, the column's index."""
    free: dict[str, int] = {}
    for index, header in enumerate(headers[:500]):
        free.setdefault(_squeezed(header), index)
    mapping = {}
    for field, spellings in SPELLINGS.items():
        # Beside a link, “Document” is a title; alone, it is all that there is to go by.
        unsuited = ["document"] if field == "id" and free.keys() & SPELLINGS["url"] else []
        if found := next((one for one in spellings if one in free and one not in unsuited), None):
            mapping[field] = free.pop(found)
    # “Review date” is the last review in a list of reviews. In a register it is as often the next.
    if "reviewdate" in free and mapping.keys() & {"outcome", "next_review_on"}:
        mapping.setdefault("reviewed_at", free["reviewdate"])
    if "date" in free and mapping.keys() & {"outcome", "reviewed_by"}:
        mapping.setdefault("reviewed_at", free["date"])
    return mapping


def lists_reviews(mapping: Mapping[str, int]) -> bool:
    """Whether a row is a past review rather than a document."""
    schedule = mapping.keys() & {"approval_state", "review_interval"}
    return "outcome" in mapping and "reviewed_at" in mapping and not schedule


def unit(header: str) -> str:
    """The unit that a heading such as “Review cycle (months)” gives to its bare numbers."""
    match = UNIT.search(word(header))
    return match[1] if match else ""
