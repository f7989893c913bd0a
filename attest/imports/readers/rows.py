"""Turns a table's rows into records, or into past reviews."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from attest.core.errors import Refused
from attest.imports.readers import columns, values
from attest.imports.readers.tables import Table
from attest.imports.readers.values import Cell, Options
from attest.imports.records import VALUES, Listing, PastReview, Problem, Record, ReviewListing

# Beside these, `due_on` is what an export worked out, not what someone chose.
EXPORTED = {"approval_state", "review_interval", "due_on", "status"}
UNREAD: dict[str, Any] = {}


def listing(
    table: Table, options: Options, mapping: Mapping[str, int] | None = None, complete: bool = False
) -> Listing:
    """`mapping` gives each field's column, in place of `columns.guess`."""
    mapping = dict(columns.guess(table.headers) if mapping is None else mapping)
    exported = set(table.headers) >= EXPORTED
    used = {field: index for field, index in mapping.items() if field not in ("outcome", "comment")}
    if exported:
        used = {field: index for field, index in used.items() if table.headers[index] != "due_on"}
    problems, records = list(table.problems), list[Record]()
    given = {*used, "delegates" if "owner" in used else "", "default_owner" if options.default_owner else ""}
    unsaid = tuple(field for field in VALUES if field not in given)
    default_owner = values.read("owner", options.default_owner, options)["owner"]
    for line, row, found, unread in _read(table, used, options, problems):
        if exported:
            found |= _exported_status(row[table.headers.index("status")], found, options)
        if "next_review_on" in found:
            try:
                values.completed(found, options)
            except Refused as error:
                problems.append(_problem(table, line, used["next_review_on"], row[used["next_review_on"]], error))
        if "version" in found:
            found["second_hand"] = True
        silent = unsaid + unread
        if not found.keys().isdisjoint(silent):
            silent = tuple(field for field in silent if not found.get(field))
        records.append(Record(**found, default_owner=default_owner, silent=silent, file=table.name, line=line))
    notes = _notes(table, used, EXPORTED if exported else set())
    if complete and (table.problems or len(records) < len(table.rows)):
        complete, notes = False, [*notes, "Some rows could not be read, so no document is taken to have left."]
    return Listing(records, problems, notes, complete)


def past_reviews(table: Table, options: Options, mapping: Mapping[str, int] | None = None) -> ReviewListing:
    mapping = columns.guess(table.headers) if mapping is None else mapping
    used = {field: index for field, index in mapping.items() if field in columns.OF_REVIEWS}
    if "reviewed_at" not in used:
        raise Refused(f"{table.name} has no column “Reviewed at”, which a table of past reviews needs.", "reviewed_at")
    problems, reviews = list(table.problems), []
    for line, row, found, unread in _read(table, used, options, problems):
        found.pop("url", None)
        if "reviewed_at" in found and not ("outcome" in unread and row[used["outcome"]]):
            reviews.append(PastReview(**found, file=table.name, line=line))
        elif not values.shown(row[used["reviewed_at"]] or "").strip():
            problems.append(_problem(table, line, used["reviewed_at"], "", "A review needs a date."))
    return ReviewListing(reviews, problems, _notes(table, used, set()))


def _read(
    table: Table, mapping: Mapping[str, int], options: Options, problems: list[Problem]
) -> Iterator[tuple[int, Sequence[Cell | None], dict[str, Any], tuple[str, ...]]]:
    """For each row with an id: its line, its cells, its values, and the fields of which it says nothing."""
    if not (keys := [mapping[field] for field in ("id", "url") if field in mapping]):
        if not table.headers and not table.rows:
            return
        headers = ", ".join(filter(None, table.headers))[:300]
        raise Refused(f"{table.name} needs a column “id” or “url”. Its header seems to be: {headers}", "id")
    readers = [Column(table, field, index, options, problems) for field, index in mapping.items()]
    for line, row in zip(table.lines, table.rows, strict=True):
        found: dict[str, Any] = {}
        unread: tuple[str, ...] = ()
        for column in readers:
            if (cell := row[column.index]) == "":
                continue
            # Most cells are plain text that is too long to be a placeholder, and need no reading.
            if column.verbatim and type(cell) is str and cell.isascii() and len(cell := cell.strip()) > 10:
                found[column.field] = cell
            elif (given := column.known.get(cell) or column.read(cell, line)) is UNREAD:
                unread += values.bearing_on(column.field)
            else:
                found |= given
        if "id" not in found and "url" in found and not ("id" in unread and row[mapping["id"]]):
            found["id"] = found["url"]
        if "id" in found:
            yield line, row, found, unread
        else:
            problems.append(_problem(table, line, keys[0], "", "This row has no id and no URL, so it is left out."))


class Column:
    """Reads each distinct cell once."""

    def __init__(self, table: Table, field: str, index: int, options: Options, problems: list[Problem]) -> None:
        self.table, self.field, self.index, self.options, self.problems = table, field, index, options, problems
        self.verbatim = field in ("id", "url", "title", "path", "version")
        self.known: dict[Cell | None, dict[str, Any]] = {}
        cells = {row[index] for row in table.rows} if field in values.DATES else ()
        self.order = options.order_of(table.headers[index], cells)
        self.unit = columns.unit(table.headers[index]) if field == "review_interval" else ""
        if field == "superseded_by" and (ids := columns.guess(table.headers).get("id")) is not None:
            # An id may hold a comma.
            whole = {row[index] for row in table.rows} & {row[ids] for row in table.rows}
            self.known = {cell: {field: (cell.strip(),)} for cell in whole if isinstance(cell, str) and cell.strip()}

    def read(self, cell: Cell | None, line: int) -> dict[str, Any]:
        if cell is None:
            return UNREAD
        typed = cell.strip() if isinstance(cell, str) else cell
        if self.unit and isinstance(typed, str) and typed.replace(".", "").isdigit():
            typed += self.unit
        try:
            given = values.read(self.field, typed, self.options, self.order) if typed else {}
        except Refused as error:
            self.problems.append(_problem(self.table, line, self.index, cell, error))
            return UNREAD
        self.known[cell] = {field: value for field, value in given.items() if value}
        return self.known[cell]


def _exported_status(status: Cell | None, found: dict[str, Any], options: Options) -> dict[str, Any]:
    """What only the status shows."""
    if status in ("needs_changes", "never_reviewed") and not found.get("approval_state"):
        found = {"first_review_on": options.now.astimezone(options.zone).date()}
    return found | {"needs_changes": status == "needs_changes"}


def _problem(table: Table, line: int, index: int, cell: Cell | None, message: object) -> Problem:
    return Problem(str(message), table.name, line, table.headers[index], values.shown(cell or "")[:200])


def _notes(table: Table, mapping: Mapping[str, int], understood: set[str]) -> list[str]:
    used = set(mapping.values())
    ignored = [one for index, one in enumerate(table.headers) if one and index not in used and one not in understood]
    notes = [*table.notes, f"Ignored columns: {', '.join(ignored)}."] if ignored else [*table.notes]
    if any(values.word(header) == "review date" for header in ignored):
        notes.append("“Review date” could be the last or the next. Call it “Last reviewed” or “Next review”.")
    return notes if table.rows else [*notes, f"{table.name} has no rows."]
