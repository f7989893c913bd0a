"""How a table was last read, so that its next edition is read the same way, by an upload or by the command."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from django.conf import settings
from msgspec import Struct

from attest.core.errors import Refused
from attest.imports.models import Source
from attest.imports.readers.config import Config, normalize_name
from attest.imports.readers.dates import DateOrder, detect_order
from attest.imports.readers.remedies import COMMAND_LINE, Remedies
from attest.imports.readers.tables import columns
from attest.imports.readers.tables.columns import ColumnMapping
from attest.imports.readers.tables.files import read_table
from attest.imports.readers.tables.table import TOP_ROWS, Row, Table
from attest.imports.readers.values import DATE_FIELDS

MAX_SHEETS_SEARCHED = 10
MAX_HEADING_LENGTH = 200
ROWS_SEARCHED_FOR_DATES = 2_000

# The field that each column is read as, by the column's index. An empty one means that the column is ignored.
ColumnFields = dict[int, str]


class Layout(Struct, frozen=True, kw_only=True, omit_defaults=True):
    file_name: str = ""
    headings: list[str] = []  # as `name_columns` spells them; empty if only an earlier version of Attest read the table
    sheet: str = ""
    header_row: int = 0
    date_order: DateOrder | None = None

    # What was chosen in an upload, where that is not what Attest would have guessed.
    reviews: bool | None = None
    columns: dict[str, str] = {}  # a field or nothing, by the column's name
    owner_matches: dict[str, str] = {}

    # What an `attest.toml` beside the file told the command. An upload comes without that.
    nearby_keys: dict[str, str] = {}
    nearby_states: dict[str, str] = {}
    nearby_owners: dict[str, str] = {}

    @property
    def nearby_config(self) -> Config:
        typed_keys = {name: name for name in self.nearby_keys}
        return Config(
            keys=self.nearby_keys, states=self.nearby_states, owners=self.nearby_owners, typed_keys=typed_keys
        )

    def has_headings(self, headers: Sequence[str]) -> bool:
        """In any order."""
        return set(self.headings) == set(list_headings(headers))

    def count_headings_in(self, cells: Sequence[str]) -> int:
        """Zero unless most of them are there."""
        count = len(set(self.headings).intersection(list_headings(cells)))
        return count if 2 * count > len(self.headings) else 0

    def choose_fields(self, table: Table, config: Config) -> ColumnFields:
        guessed = guess_fields(table, config)
        if not self.count_headings_in(table.headers):
            return guessed

        names = name_columns(table.headers)
        return overlay(guessed, {index: self.columns[name] for index, name in enumerate(names) if name in self.columns})

    def choose_reviews(self, table: Table, mapping: ColumnMapping) -> bool:
        """Whether each row is a past review."""
        if self.reviews is not None and self.count_headings_in(table.headers):
            return self.reviews
        return columns.is_review_table(mapping)

    def choose_date_order(self, table: Table, mapping: ColumnMapping) -> DateOrder | None:
        """The last edition's order, unless this one shows its own."""
        if not self.date_order or not self.count_headings_in(table.headers):
            return None
        return self.date_order if _list_proven_orders(mapping, table.rows) <= {self.date_order} else None


class TableFile:
    """A file, and what someone has said of how to read it. What they have left open follows a layout."""

    def __init__(
        self,
        path: Path,
        name: str,
        *,
        encoding: str | None = None,
        sheet: str | None = None,
        header_row: int | None = None,
        remedies: Remedies = COMMAND_LINE,
    ) -> None:
        self.path = path
        self.name = name
        self.encoding = encoding
        self.sheet = sheet
        self.header_row = header_row
        self.remedies = remedies
        self._tables: dict[object, Table] = {}

    def read(self, layout: Layout, config: Config) -> Table:
        """Looks for the layout's headings, as a sheet may have been renamed or a title block have grown."""
        first = self._read(self.sheet, self.header_row, config)
        if not layout.headings:
            return first

        best_count = 0
        best = first
        for sheet in self._list_likely_sheets(first, layout):
            with suppress(Refused):
                table = first if sheet == first.sheet else self._read(sheet, self.header_row, config)
                table = self._with_known_header(table, layout, config)
                count = layout.count_headings_in(table.headers)
                if count > best_count:
                    best_count = count
                    best = table
            if best_count == len(layout.headings):
                break
        return best

    def forget_tables(self) -> None:
        self._tables.clear()

    def _list_likely_sheets(self, table: Table, layout: Layout) -> list[str]:
        if self.sheet or not layout.sheet:
            return [table.sheet]
        if layout.sheet in table.sheets:
            return list(dict.fromkeys([layout.sheet, table.sheet]))
        return list(dict.fromkeys([table.sheet, *table.sheets]))[:MAX_SHEETS_SEARCHED]

    def _with_known_header(self, table: Table, layout: Layout, config: Config) -> Table:
        if self.header_row or not table.top_rows or layout.has_headings(table.headers):
            return table

        likeliest = max(table.top_rows, key=lambda row: layout.count_headings_in(row.cells))
        if layout.count_headings_in(likeliest.cells) > layout.count_headings_in(table.headers):
            return self._read(table.sheet, likeliest.line, config)
        if layout.header_row > TOP_ROWS:
            return self._read(table.sheet, layout.header_row, config)
        return table

    def _read(self, sheet: str | None, header_row: int | None, config: Config) -> Table:
        key = (sheet, header_row, tuple(config.keys.items()))
        if key not in self._tables:
            self._tables[key] = read_table(
                self.path, self.name, self.encoding, sheet, header_row, config=config, remedies=self.remedies
            )
        return self._tables[key]


def recall(source_name: str) -> Layout:
    return load(Source.objects.named(source_name).first())


def load(source: Source | None) -> Layout:
    return msgspec.convert(source.layout, Layout) if source else Layout()


def remember(source_name: str, layout: Layout) -> None:
    values = {"layout": msgspec.to_builtins(layout)}
    Source.objects.update_or_create(name=source_name, defaults=values, create_defaults={"location": None, **values})


def describe(table: Table, mapping: ColumnMapping, date_order: DateOrder | None) -> Layout:
    """The layout of a table that is being imported, without what only an upload or only the command knows."""
    if date_order is None:
        orders = _list_proven_orders(mapping, table.rows[:ROWS_SEARCHED_FOR_DATES])
        date_order = orders.pop() if len(orders) == 1 else None

    return Layout(
        file_name=table.name,
        headings=list_headings(table.headers),
        sheet=table.sheet,
        header_row=table.header_row,
        date_order=date_order,
    )


def name_columns(headers: Sequence[str]) -> list[str]:
    """A name for each column that stays the same when columns are added or moved."""
    seen: Counter[str] = Counter()
    names = []
    for header in headers:
        name = normalize_name(header[:MAX_HEADING_LENGTH].replace("\0", ""))
        seen[name] += 1
        names.append(name if name and seen[name] == 1 else f"{name}#{seen[name]}")
    return names


def list_headings(headers: Sequence[str]) -> list[str]:
    return name_columns([header for header in headers[: columns.MAX_COLUMNS_SEARCHED] if header.strip()])


def guess_fields(table: Table, config: Config) -> ColumnFields:
    return {index: field for field, index in columns.guess_table_mapping(table, config).items()}


def overlay(fields: Mapping[int, str], chosen: Mapping[int, str]) -> ColumnFields:
    """A field that is chosen for one column is taken from any other."""
    taken = set(chosen.values())
    return {**{index: field for index, field in fields.items() if field not in taken}, **chosen}


def to_mapping(fields: Mapping[int, str]) -> dict[str, int]:
    mapping: dict[str, int] = {}
    for index, field in fields.items():
        if field:
            mapping.setdefault(field, index)
    return mapping


def list_overrides(table: Table, fields: Mapping[int, str], config: Config) -> dict[str, str]:
    """The columns that are not read as Attest would guess, as `Layout.columns` holds them."""
    guessed = guess_fields(table, config)
    names = name_columns(table.headers)
    return {
        name: fields.get(index, "")
        for index, name in enumerate(names)
        if fields.get(index, "") != guessed.get(index, "")
    }


def _list_proven_orders(mapping: ColumnMapping, rows: Collection[Row]) -> set[DateOrder]:
    orders = set()
    for field in mapping.keys() & DATE_FIELDS:
        cells = {row[mapping[field]] for row in rows}
        order = detect_order((cell for cell in cells if isinstance(cell, str)), settings.ZONE)
        if order:
            orders.add(order)
    return orders
