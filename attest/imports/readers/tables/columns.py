"""Works out from a table's headings which column holds which field."""

import re
from collections.abc import Mapping, Sequence
from itertools import islice

from attest.imports.readers.cells import format_cell, normalize_words
from attest.imports.readers.config import IGNORE, NO_CONFIG, Config
from attest.imports.readers.tables.table import Table

# The index of each field's column.
ColumnMapping = Mapping[str, int]

# Each field's label, then the other headings that it goes by, the likeliest first.
HEADINGS = {
    "id": "ID, document id, doc id, page id, document, identifier, document number, doc no, reference, ref, key, "
    "policy id, policy number, policy no, policy ref, policy reference, document reference, document ref, doc ref, "
    "document no, doc number, document code, reference number, reference no, ref no, number, no",
    "url": "Link, document url, page url, document link, web address, hyperlink, policy url, policy link, "
    "doc url, doc link, link to document, link to policy",
    "aliases": "Other keys, alias",
    "title": "Title, document title, page title, document name, name, policy name, policy title, "
    "name of policy, name of document, doc title, doc name, document, page, policy",
    "space": "Space, space key, site",
    "path": "Path, file path, folder",
    "template": "Template",
    "doc_class": "Class, document class, document type, doc type, type, category",
    "owner": "Owner, document owner, owner email, owner email address, document owner email, "
    "policy owner, owned by, responsible, "
    "policy lead, lead, team",
    "delegates": "Delegates, delegate",
    "approval_state": "State, approval status, document status, policy status, status, review status",
    "reviewed_at": "Last reviewed, last reviewed on, last reviewed at, last reviewed date, last review date, "
    "last review, date of last review, date last reviewed, reviewed on, reviewed, date reviewed, reviewed date, "
    "last verified, last checked, checked",
    "reviewed_by": "Reviewed by, last reviewed by, reviewer, actor",
    "review_interval": "Review interval, review frequency, review cycle, review period, review every, review in, "
    "interval, frequency",
    "next_review_on": "Next review, next review date, date of next review, next review due, review due, "
    "review due date, due on, due date, due, next review due date, date review due, next due, renewal, renewal date",
    "updated_at": "Last updated, updated, updated on, last updated at, last modified, modified, modified at, "
    "modified on, date modified, last modified date, last edited, last edited time",
    "version": "Version, version number, version no, revision, revision number, revision no, rev",
    "family": "Family",
    "version_state": "Version state",
    "superseded_by": "Superseded by, replaced by, successor, successors",
    "outcome": "Outcome of a past review, review outcome, review result, result",
    "comment": "Comment on a past review, comments, notes, note",
}
LABELS = {field: headings.partition(",")[0] for field, headings in HEADINGS.items()}

# These name the column of links only if that is what the column holds. It may as well say “Cabinet 3”.
PLACE_HEADINGS = re.compile(
    r"(document|doc|policy|file|storage|sharepoint|intranet|source)?(location|address|link|url)|where(held|stored)?|file"
)
OWNER_ADDRESS_HEADINGS = re.compile(r"(document|policy)?(owner|lead)s?email(address)?")
# In a list of reviews it is the last review. In a register it is as often the next.
REVIEW_DATE_HEADINGS = ("reviewdate", "dateofreview")
ROWS_SAMPLED = 200

MAX_COLUMNS_SEARCHED = 500
MAX_HEADING_LENGTH = 200
PARENTHESES = re.compile(r"\([^()]*\)")
TIME_UNIT = re.compile(r"\b(?:in )?(?P<unit>day|week|month|year)s\b")


def _normalize_heading(heading: str) -> str:
    """Reduce “Review cycle (required), in months” to “reviewcycle”."""
    without_remarks = PARENTHESES.sub("", heading[:MAX_HEADING_LENGTH])
    without_unit = TIME_UNIT.sub("", normalize_words(without_remarks))
    return without_unit.replace(" ", "")


def _list_spellings(field: str) -> list[str]:
    headings = [field, *HEADINGS[field].split(",")]
    return [_normalize_heading(heading) for heading in headings]


SPELLINGS = {field: _list_spellings(field) for field in HEADINGS}


def guess_mapping(headers: Sequence[str], config: Config = NO_CONFIG) -> dict[str, int]:
    """Return the index of the column for each field that has one by the config, or else seems to."""
    mapping: dict[str, int] = {}
    unused: dict[str, int] = {}
    for index, header in enumerate(headers[:MAX_COLUMNS_SEARCHED]):
        field = config.find_field(header)
        if field is None:
            unused.setdefault(_normalize_heading(header), index)
        elif field != IGNORE:
            mapping.setdefault(field, index)
    has_url = "url" in mapping or any(spelling in unused for spelling in SPELLINGS["url"])

    for field, spellings in SPELLINGS.items():
        if field in mapping:
            continue
        for spelling in spellings:
            # Beside a link, “Document” is a title. Without one, it is all that identifies the row.
            if field == "id" and spelling == "document" and has_url:
                continue
            if spelling in unused:
                mapping[field] = unused.pop(spelling)
                break

    for spelling in REVIEW_DATE_HEADINGS:
        if spelling in unused and ("outcome" in mapping or "next_review_on" in mapping):
            mapping.setdefault("reviewed_at", unused[spelling])
    if "date" in unused and ("outcome" in mapping or "reviewed_by" in mapping):
        mapping.setdefault("reviewed_at", unused["date"])
    return mapping


def guess_table_mapping(table: Table, config: Config = NO_CONFIG) -> dict[str, int]:
    """As `guess_mapping`, with a look at the cells where the headings leave a choice."""
    mapping = guess_mapping(table.headers, config)
    others = [
        index
        for index, header in enumerate(table.headers[:MAX_COLUMNS_SEARCHED])
        if index not in mapping.values() and not config.find_field(header)
    ]

    if "url" not in mapping:
        for index in others:
            if PLACE_HEADINGS.fullmatch(_normalize_heading(table.headers[index])) and holds_links(table, index):
                mapping["url"] = index
                break

    # Of “Owner” and “Owner's e-mail”, it is the address that reaches someone.
    owner = mapping.get("owner")
    if owner is not None and not config.find_field(table.headers[owner]) and not _holds_addresses(table, owner):
        for index in others:
            heading = _normalize_heading(table.headers[index])
            if OWNER_ADDRESS_HEADINGS.fullmatch(heading) and _holds_addresses(table, index):
                mapping["owner"] = index
                break
    return mapping


def find_fields(header: str, config: Config) -> list[str]:
    """Return the fields that a column with this heading could hold."""
    field = config.find_field(header)
    if field:
        return [] if field == IGNORE else [field]
    return [field for field, spellings in SPELLINGS.items() if _normalize_heading(header) in spellings]


def is_review_date(header: str) -> bool:
    return _normalize_heading(header) in REVIEW_DATE_HEADINGS


def holds_links(table: Table, index: int) -> bool:
    sample = _sample_column(table, index)
    links = [line for line, text in sample.items() if "://" in text or (line, index) in table.link_targets]
    return bool(links) and 2 * len(links) >= len(sample)


def _holds_addresses(table: Table, index: int) -> bool:
    return any("@" in text for text in _sample_column(table, index).values())


def _sample_column(table: Table, index: int) -> dict[int, str]:
    """Return the first filled cells, by their line."""
    filled = ((line, format_cell(row[index])) for line, row in zip(table.lines, table.rows, strict=True) if row[index])
    return dict(islice(filled, ROWS_SAMPLED))


def is_review_table(mapping: ColumnMapping) -> bool:
    """Tell whether each row is a past review rather than a document."""
    if "approval_state" in mapping or "review_interval" in mapping:
        return False
    return "outcome" in mapping and "reviewed_at" in mapping


def find_time_unit(header: str) -> str:
    """Return the unit that a heading such as “Review cycle (months)” gives to its bare numbers, if any."""
    match = TIME_UNIT.search(normalize_words(header))
    return match["unit"] if match else ""
