"""Turns a table into what an import takes: a listing of documents, or one of past reviews."""

from msgspec import Struct

from attest.core.errors import Refused
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.tables import columns, exported_registers
from attest.imports.readers.tables.column_checks import check_columns
from attest.imports.readers.tables.columns import ColumnMapping
from attest.imports.readers.tables.revisions import choose_revisions
from attest.imports.readers.tables.rows import ParsedRow, RowParser
from attest.imports.readers.tables.statuses import StatusReader
from attest.imports.readers.tables.table import Table
from attest.imports.readers.values import convert_next_review, parse_default_owner
from attest.imports.records import VALUE_FIELDS, Listing, PastReview, Record, ReviewListing

REVIEW_ONLY_FIELDS = ("outcome", "comment")
REVIEW_FIELDS = ("id", "url", "reviewed_at", "reviewed_by", *REVIEW_ONLY_FIELDS)


class AbsentFields(Struct, frozen=True):
    """The fields of a record that a table has no column for."""

    in_order: tuple[str, ...]
    as_set: frozenset[str]


def list_documents(
    table: Table, options: ReadOptions, mapping: ColumnMapping | None = None, complete: bool = False
) -> Listing:
    """Read each row as a document. Without a `mapping`, the columns are guessed from their headings."""
    is_guessed = mapping is None
    if mapping is None:
        mapping = columns.guess_table_mapping(table, options.config)
    mapping = {field: index for field, index in mapping.items() if field not in REVIEW_ONLY_FIELDS}

    is_export = exported_registers.REQUIRED_HEADERS.issubset(table.headers)
    if is_export:
        # An export's due date is what Attest worked out, not what someone chose.
        mapping = {field: index for field, index in mapping.items() if table.headers[index] != "due_on"}

    default_owner = parse_default_owner(options)
    parser = RowParser(table, _with_title(mapping, table), options)
    absent_fields = _list_absent_fields(parser.mapping, options)
    statuses = StatusReader(parser, options)
    export = exported_registers.ExportReader(parser, options) if is_export else None

    records = []
    findings = {}
    for row in parser.parse_rows():
        if export:
            export.add_status(row)
            export.add_due_date(row)
            change = export.read_change(row)
            if change is not None:
                findings[row.values["id"]] = change
        if "approval_state" in row.values:
            statuses.weigh_against_dates(row)
        if "next_review_on" in row.values:
            _apply_next_review(row, parser, options)
        records.append(_build_record(row, table.name, default_owner, absent_fields))

    understood_headers = exported_registers.HEADERS if is_export else set()
    report = check_columns(table, mapping, options, understood_headers, is_guessed=is_guessed)
    current_records, revision_notes = choose_revisions(records)

    notes = [*table.notes, *parser.notes, *revision_notes, *statuses.list_notes(), *report.notes]
    if complete and (table.problems or len(records) < len(parser.table.rows)):
        complete = False
        notes.append("Some rows could not be read, so no document is taken to have left.")
    return Listing(current_records, report.problems + parser.problems, notes, complete, findings)


def list_past_reviews(table: Table, options: ReadOptions, mapping: ColumnMapping | None = None) -> ReviewListing:
    """Read each row as a past review. Without a `mapping`, the columns are guessed from their headings."""
    is_guessed = mapping is None
    if mapping is None:
        mapping = columns.guess_table_mapping(table, options.config)
    mapping = {field: index for field, index in mapping.items() if field in REVIEW_FIELDS}
    if "reviewed_at" not in mapping:
        raise Refused(f"{table.name} has no column “Reviewed at”, which a table of past reviews needs.", "reviewed_at")

    parser = RowParser(table, mapping, options)
    reviews = []
    for row in parser.parse_rows():
        if "reviewed_at" not in row.values and not parser.has_invalid_cell(row, "reviewed_at"):
            parser.report(row.line, "reviewed_at", "A review needs a date.")
        elif "reviewed_at" in row.values and not parser.has_invalid_cell(row, "outcome"):
            row.values.pop("url", None)
            reviews.append(PastReview(**row.values, file=table.name, line=row.line))

    report = check_columns(table, mapping, options, is_guessed=is_guessed)
    return ReviewListing(reviews, report.problems + parser.problems, [*table.notes, *parser.notes, *report.notes])


def _with_title(mapping: ColumnMapping, table: Table) -> ColumnMapping:
    """Where a register has no ids and its titles stand in for them, they are still its titles."""
    if "id" in mapping and "title" not in mapping and "title" in columns.guess_mapping([table.headers[mapping["id"]]]):
        return {**mapping, "title": mapping["id"]}
    return mapping


def _list_absent_fields(mapping: ColumnMapping, options: ReadOptions) -> AbsentFields:
    present = set(mapping)
    if "owner" in mapping:
        present.add("delegates")
    if "approval_state" in mapping:
        present.add("needs_changes")
    if "next_review_on" in mapping:
        present.add("due_on")
    if options.default_owner:
        present.add("default_owner")

    absent = tuple(field for field in VALUE_FIELDS if field not in present)
    return AbsentFields(absent, frozenset(absent))


def _apply_next_review(row: ParsedRow, parser: RowParser, options: ReadOptions) -> None:
    try:
        convert_next_review(row.values, options)
    except Refused as error:
        parser.report(row.line, "next_review_on", str(error), parser.get_cell(row, "next_review_on"))


def _build_record(row: ParsedRow, file: str, default_owner: str, absent_fields: AbsentFields) -> Record:
    values = row.values
    if "version" in values:
        values["second_hand"] = True

    # A field without a column may have been filled from another, as a status can name a successor.
    # That is rare, and testing for it first saves a fifth of the time that reading 60,000 rows takes.
    silent = absent_fields.in_order
    if row.unknown_fields or not absent_fields.as_set.isdisjoint(values):
        silent = tuple(field for field in silent + row.unknown_fields if not values.get(field))

    values["default_owner"] = default_owner
    values["silent"] = silent
    values["file"] = file
    values["line"] = row.line
    return Record(**values)
