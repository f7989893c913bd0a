"""Reads the columns that only a register which Attest exported has."""

from contextlib import suppress

from attest.core.errors import Refused
from attest.documents.changes import Change
from attest.imports.readers.cells import format_cell
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.tables.rows import ParsedRow, RowParser
from attest.imports.readers.values import parse_field
from attest.imports.records import Comparison, Findings, Problem, ReviewedText

# A table with all these headings is such a register.
REQUIRED_HEADERS = {"approval_state", "review_interval", "due_on", "status"}
HEADERS = REQUIRED_HEADERS | {"changed_since_review", "reviewed_share"}


class ExportReader:
    def __init__(self, parser: RowParser, options: ReadOptions) -> None:
        self.parser = parser
        self.table = parser.table
        self.options = options

        # A spreadsheet that has saved the export writes all its dates in one order.
        date_cells = set()
        for index, header in enumerate(self.table.headers):
            if header in ("due_on", "reviewed_at"):
                date_cells |= self.table.get_distinct_cells(index)
        self.date_order = options.choose_date_order("due_on", date_cells)

    def add_status(self, row: ParsedRow) -> None:
        status = self._get_text(row, "status")
        row.values["needs_changes"] = status == "needs_changes"
        if status in ("needs_changes", "never_reviewed") and "approval_state" not in row.values:
            row.values["first_review_on"] = self.options.local_date(self.options.now)

    def add_due_date(self, row: ParsedRow) -> None:
        text = self._get_text(row, "due_on")
        is_due_by_policy = "reviewed_at" in row.values and "review_interval" not in row.values
        if not text or is_due_by_policy:
            return

        try:
            values = parse_field("next_review_on", text, self.options, self.date_order)
        except Refused as error:
            self.parser.problems.append(Problem(str(error), self.table.name, row.line, "due_on", text[:200]))
        else:
            row.values["due_on"] = self.options.local_date(values["next_review_on"])

    def read_change(self, row: ParsedRow) -> Findings | None:
        """If the text has changed since its review, the row's version is not the one that was reviewed."""
        version = row.values.get("version")
        reviewed_at = row.values.get("reviewed_at")
        differs = self._get_text(row, "changed_since_review").lower() == "true"
        share = _parse_share(self._get_text(row, "reviewed_share"))
        if not version or not reviewed_at or not (differs or share == 0):
            return None

        earlier = f"before {version}"
        change = Change(from_version=earlier, to_version=version, differs=differs, share=share)
        return Findings({reviewed_at: ReviewedText(counted_from=earlier)}, {earlier: Comparison(change)})

    def _get_text(self, row: ParsedRow, header: str) -> str:
        if header not in self.table.headers:
            return ""
        return format_cell(row.cells[self.table.headers.index(header)]).strip()


def _parse_share(text: str) -> float | None:
    with suppress(ValueError):
        share = float(text.replace(",", "."))
        if 0 <= share <= 1:
            return share
    return None
