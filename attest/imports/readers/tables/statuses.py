"""Reads a row's status together with its dates. Many a register's status says how its review stands."""

from datetime import date

from attest.core.plurals import count_of
from attest.imports.readers.cells import Cell, format_cell, normalize_words
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.tables.rows import ParsedRow, RowParser
from scoring import intervals

UNDER_REVIEW = {"in review", "under review", "review", "being reviewed", "in revision", "under revision"}
OVERDUE = {"lapsed", "overdue", "review overdue", "overdue for review"}
IN_DATE = {"current", "in date", "up to date"}
USUAL_INTERVAL = "1 year"


class StatusReader:
    def __init__(self, parser: RowParser, options: ReadOptions) -> None:
        self.parser = parser
        self.options = options
        self.today = options.local_date(options.now)
        self.words_by_cell: dict[Cell | None, str] = {}
        self.lines_past_due: list[int] = []

    def weigh_against_dates(self, row: ParsedRow) -> None:
        cell = self.parser.get_cell(row, "approval_state")
        if cell not in self.words_by_cell:
            words = normalize_words(format_cell(cell))
            self.words_by_cell[cell] = "" if words in self.options.config.states else words

        words = self.words_by_cell[cell]
        if words in UNDER_REVIEW:
            self._keep_in_force(row)
        elif words in OVERDUE:
            self._check_overdue(row, cell)
        elif words in IN_DATE:
            due_on = self._find_due_date(row)
            if due_on and due_on < self.today:
                self.lines_past_due.append(row.line)

    def list_notes(self) -> list[str]:
        if not self.lines_past_due:
            return []
        return [
            f"Called current, but past the due date, which decides: {count_of(len(self.lines_past_due), 'row')}, "
            f"such as line {self.lines_past_due[0]}."
        ]

    def _keep_in_force(self, row: ParsedRow) -> None:
        """A document that has been reviewed before is in force while it is reviewed again."""
        if "reviewed_at" in row.values:
            row.values["approval_state"] = "approved"
        elif self.parser.has_invalid_cell(row, "reviewed_at"):
            del row.values["approval_state"]
            row.unknown_fields += ("approval_state",)

    def _check_overdue(self, row: ParsedRow, cell: Cell | None) -> None:
        if "reviewed_at" not in row.values and "next_review_on" not in row.values:
            row.values["first_review_on"] = self.today
            message = "The row has no date to say since when. If the document has had no review, one is asked for now."
            self.parser.report(row.line, "approval_state", message, cell)
            return

        due_on = self._find_due_date(row)
        if due_on and due_on > self.today:
            message = f"By the row's dates, which decide, its review is not due until {due_on}."
            self.parser.report(row.line, "approval_state", message, cell)
        elif not due_on and (self._add_to_last_review(row, USUAL_INTERVAL) or date.max) > self.today:
            message = "The row gives no due date, and its last review is recent, so it may show as current."
            self.parser.report(row.line, "approval_state", message, cell)

    def _find_due_date(self, row: ParsedRow) -> date | None:
        if "next_review_on" in row.values:
            return self.options.local_date(row.values["next_review_on"])
        if "reviewed_at" in row.values and "review_interval" in row.values:
            return self._add_to_last_review(row, row.values["review_interval"])
        return None

    def _add_to_last_review(self, row: ParsedRow, interval: str) -> date | None:
        return intervals.add_interval(self.options.local_date(row.values["reviewed_at"]), interval)
