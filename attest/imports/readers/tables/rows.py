"""Parses the cells of a table's rows into values, and lists the cells that cannot be read."""

from collections.abc import Container, Iterator

from msgspec import Struct

from attest.core.errors import Refused
from attest.imports.readers.cells import Cell, format_cell
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.remedies import Remedies
from attest.imports.readers.tables import columns
from attest.imports.readers.tables.columns import ColumnMapping
from attest.imports.readers.tables.hyperlinks import reveal_links
from attest.imports.readers.tables.remarks import drop_remarks
from attest.imports.readers.tables.table import Row, Table
from attest.imports.readers.values import DATE_FIELDS, PLACEHOLDERS, Values, get_affected_fields, parse_field
from attest.imports.records import Problem

FREE_TEXT_FIELDS = ("id", "url", "title", "path", "version")
SCHEDULE_FIELDS = (*DATE_FIELDS, "review_interval")
# These say that there is none. “TBD” says that one is missing, and is listed.
NO_DATE = {"-", "--", "–", "—", "n/a"}
LONGEST_PLACEHOLDER = max(len(placeholder) for placeholder in PLACEHOLDERS)


class ParsedRow(Struct, gc=False):
    line: int
    cells: Row
    values: Values  # without the empty ones
    unknown_fields: tuple[str, ...]  # whose cell is missing or cannot be read


class Column:
    """Parses the cells of one column."""

    def __init__(
        self, table: Table, field: str, index: int, options: ReadOptions, ids: Container[Cell | None] = ()
    ) -> None:
        self.field = field
        self.index = index
        self.options = options
        self.is_free_text = field in FREE_TEXT_FIELDS
        self.is_url = field == "url"
        # Most columns repeat a few values. Parsing each once saves 9% of an import of 60,000 rows.
        self.cache: dict[Cell | None, Values] = {}

        header = table.headers[index]
        self.time_unit = columns.find_time_unit(header) if field == "review_interval" else ""
        self.date_order = None
        if field in DATE_FIELDS:
            self.date_order = options.choose_date_order(header, table.get_distinct_cells(index))
        self.table_ids = ids if field == "superseded_by" else ()

    def parse(self, cell: Cell) -> Values:
        """Return the cell's values that are not empty."""
        filled = {field: value for field, value in self._parse_values(cell).items() if value}
        self.cache[cell] = filled
        return filled

    def _parse_values(self, cell: Cell) -> Values:
        if not isinstance(cell, str):
            return parse_field(self.field, cell, self.options)

        text = cell.strip()
        if not text or (self.field in SCHEDULE_FIELDS and text.lower() in NO_DATE):
            return {}
        # An id may hold a comma, so a successor that is one of the table's ids is not split into a list.
        if cell in self.table_ids:
            return {self.field: (text,)}

        if self.time_unit and text.replace(".", "").isdigit():
            text += self.time_unit
        return parse_field(self.field, text, self.options, self.date_order)


class RowParser:
    """Parses a table's rows by a mapping of its columns, and collects the problems that it meets."""

    def __init__(self, table: Table, mapping: ColumnMapping, options: ReadOptions) -> None:
        table, mapping = reveal_links(table, mapping)
        is_blank = not table.headers and not table.rows
        if "id" not in mapping and "url" not in mapping and not is_blank:
            raise Refused(_explain_missing_key(table, mapping, options.remedies), "id")

        table, self.notes = drop_remarks(table, mapping)
        self.table = table
        self.mapping = mapping
        ids = table.get_distinct_cells(mapping["id"]) if "id" in mapping and "superseded_by" in mapping else set()
        self.columns = [Column(table, field, index, options, ids) for field, index in mapping.items()]
        self.problems = list(table.problems)

    def parse_rows(self) -> Iterator[ParsedRow]:
        """Yield each row that has an id. A URL serves as the id of a row without one."""
        for line, cells in zip(self.table.lines, self.table.rows, strict=True):
            row = self._parse_row(line, cells)
            if "id" in row.values:
                yield row
            elif "url" in row.values and not self.has_invalid_cell(row, "id"):
                row.values["id"] = row.values["url"]
                yield row
            else:
                key_field = "id" if "id" in self.mapping else "url"
                self.report(line, key_field, "This row has no id and no URL, so it is left out.")

    def get_cell(self, row: ParsedRow, field: str) -> Cell | None:
        return row.cells[self.mapping[field]]

    def has_invalid_cell(self, row: ParsedRow, field: str) -> bool:
        return field in row.unknown_fields and bool(self.get_cell(row, field))

    def report(self, line: int, field: str, message: str, cell: Cell | None = None) -> None:
        header = self.table.headers[self.mapping[field]]
        self.problems.append(Problem(message, self.table.name, line, header, format_cell(cell)[:200]))

    def _parse_row(self, line: int, cells: Row) -> ParsedRow:
        values: Values = {}
        unknown_fields: tuple[str, ...] = ()

        for column in self.columns:
            cell = cells[column.index]
            if not cell:
                if cell is None:
                    unknown_fields += get_affected_fields(column.field)
                continue

            # ASCII text that is too long to be a placeholder would come out of the parser unchanged.
            # Taking it as it is saves 13% of an import of 60,000 rows.
            if column.is_free_text and isinstance(cell, str) and cell.isascii():
                text = cell.strip()
                if len(text) > LONGEST_PLACEHOLDER and (not column.is_url or text.startswith("http")):
                    values[column.field] = text
                    continue

            try:
                values |= column.cache.get(cell) or column.parse(cell)
            except Refused as error:
                self.report(line, column.field, str(error), cell)
                unknown_fields += get_affected_fields(column.field)

        return ParsedRow(line, cells, values, unknown_fields)


def _explain_missing_key(table: Table, mapping: ColumnMapping, remedies: Remedies) -> str:
    headings = [header for header in table.headers if header]
    likeliest = table.headers[mapping["title"]] if "title" in mapping else next(iter(headings), "")
    sentences = [
        f"{table.name} needs a column “id” or “url”. Its header seems to be: {', '.join(headings)[:300]}.",
        remedies.header_row if table.header_row else "",
        f"Any column that tells the rows apart will do, perhaps “{likeliest[:100]}”.",
        remedies.describe_mapping(likeliest[:100], "id"),
    ]
    return " ".join(filter(None, sentences))
