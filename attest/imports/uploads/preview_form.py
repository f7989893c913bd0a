"""The form for choosing how an upload is read.

Its choices depend on each other: a sheet has its own header row, a header its own columns, and a table that is
recognised brings its own of all three. So the page tells apart what the admin has set from what Attest has suggested,
and each time suggests the rest afresh.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import msgspec
from django import forms
from django.utils.text import Truncator
from msgspec.structs import replace

from attest.core.errors import Refused
from attest.documents.pickers.owner_fields import OwnerField
from attest.documents.pickers.questions import ANSWER_PREFIX, PickerForm, SuggestingInput
from attest.imports import layouts
from attest.imports.forms import ConfigField
from attest.imports.readers.cells import format_cell
from attest.imports.readers.config import FIELDS, parse_config
from attest.imports.readers.tables import columns
from attest.imports.readers.tables.table import Table
from attest.imports.uploads import owner_names
from attest.imports.uploads.actions import ImportChoices
from attest.imports.uploads.owner_names import OwnerName
from attest.imports.uploads.reader import Destination, Reading, ReadingChoices, UploadReader

MAX_COLUMNS_SHOWN = 200
EXAMPLE_SEARCH_ROWS = 50
EXAMPLES_SHOWN = 2
MAX_ROW_LABEL_LENGTH = 60
COLUMN_PREFIX = "column-"
OWNER_PREFIX = "owner-"
FIELD_CHOICES = {"": "Ignore", **columns.LABELS}
ENCODINGS = {
    "": "Find out",
    "utf-8": "UTF-8",
    "cp1252": "Western European (Windows)",
    "mac_roman": "Western European (Mac)",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp932": "Japanese",
    "cp949": "Korean",
    "gb18030": "Simplified Chinese",
    "cp950": "Traditional Chinese",
}


class Shown(msgspec.Struct, frozen=True):
    """What the page held when it was sent. It comes back in a hidden field."""

    suggested: dict[str, str] = {}  # the fields that the admin had not set
    sheet: str = ""


@dataclass(frozen=True)
class ColumnChoice:
    index: int
    examples: list[str]
    field: forms.BoundField


@dataclass(frozen=True)
class OwnerChoice:
    name: OwnerName
    field: forms.BoundField


class PreviewForm(PickerForm):
    """It gains fields for a workbook's sheet, the header row, each column, and each owner's name in the table."""

    source = forms.CharField(
        label="Table's name",
        max_length=200,
        help_text="An earlier table's name makes this its new edition.",
        widget=forms.TextInput({"list": "tables"}),
    )
    holds = forms.ChoiceField(label="Each row is", choices={"documents": "A document", "reviews": "A past review"})
    date_order = forms.ChoiceField(
        label="Order of dates", required=False, choices={"": "Find out", "dmy": "Day first", "mdy": "Month first"}
    )
    encoding = forms.ChoiceField(required=False, choices=ENCODINGS)
    id_prefix = forms.CharField(
        label="Prefix for IDs", required=False, help_text="Such as IT-, to keep them apart from another table's."
    )
    complete = forms.BooleanField(
        required=False, label="Documents that an earlier edition had, and this one lacks, have left"
    )
    config = ConfigField()

    def __init__(self, path: Path, file_name: str, typed: Mapping[str, str]) -> None:
        """Bind the form to what the admin has set and, for all else, to suggestions. A first visit has a preview."""
        self.typed = {name: value for name, value in typed.items() if self._is_field_name(name)}
        self.suggested: dict[str, str] = {}
        super().__init__(dict(self.typed), viewer=None)

        self.refusal: Refused | None = None
        self.columns: list[ColumnChoice] = []
        self.owners: list[OwnerChoice] = []
        self.destination = self._find_destination(path, file_name)
        if self.destination is None:
            self._suggest(source=file_name[:200], holds="documents")
        else:
            self._add_suggestions(self.destination)

    @property
    def reading(self) -> Reading:
        assert self.destination
        return self.destination.reading

    @property
    def shown_json(self) -> str:
        suggested = {name: value for name, value in self.suggested.items() if name not in self.typed}
        return msgspec.json.encode(Shown(suggested, self.data.get("sheet", ""))).decode()

    @property
    def fingerprint(self) -> str:
        """A digest of every choice but the owners. A confirmation carries it, to prove that it is of what was shown."""
        choices = [field.data or "" for field in self if not field.name.startswith(OWNER_PREFIX)]
        return _hash(str([self.reading.source is None, *choices]))

    def clean_source(self) -> str:
        name: str = self.cleaned_data["source"]
        if not name.isprintable():
            raise forms.ValidationError("A name is one line of printable characters.")
        return name

    def clean(self) -> None:
        if self.refusal is not None:
            self.add_error(None, str(self.refusal))

        taken_fields = set()
        for column in self.columns:
            if column.field.data and column.field.data in taken_fields:
                self.add_error(column.field.name, "An earlier column is read as this too. Ignore one of them.")
            taken_fields.add(column.field.data)

        super().clean()

    def get_choices(self) -> ImportChoices:
        reading = self.reading
        date_order = self.cleaned_data["date_order"] or None

        owner_matches = {}
        for owner in self.owners:
            chosen_owner = self.cleaned_data[owner.field.name]
            if chosen_owner or owner.name.suggested_owner:
                owner_matches[owner.name.text] = chosen_owner

        layout = replace(
            layouts.describe(reading.table, reading.mapping, date_order),
            reviews=None if reading.reviews == columns.is_review_table(reading.mapping) else reading.reviews,
            columns=layouts.list_overrides(reading.table, reading.fields, reading.config),
            owner_matches=reading.layout.owner_matches | owner_matches,
            nearby_keys=reading.layout.nearby_keys,
            nearby_states=reading.layout.nearby_states,
            nearby_owners=reading.layout.nearby_owners,
        )
        return ImportChoices(
            source=self.cleaned_data["source"],
            encoding=self.cleaned_data["encoding"] or None,
            reviews=reading.reviews,
            complete=self.cleaned_data["complete"],
            date_order=date_order,
            id_prefix=self.cleaned_data["id_prefix"],
            config_text=self.cleaned_data["config"],
            mapping=reading.mapping,
            owner_matches=owner_matches,
            layout=layout,
            typed={**self.typed, "source": self.cleaned_data["source"]},
        )

    def _is_field_name(self, name: str) -> bool:
        if name in self.base_fields or name in ("sheet", "header_row"):
            return True
        return name.startswith((COLUMN_PREFIX, OWNER_PREFIX, ANSWER_PREFIX))

    def _find_destination(self, path: Path, file_name: str) -> Destination | None:
        choices = _parse_reading_choices(self.typed)
        try:
            return UploadReader(path, file_name, choices).find_destination()
        except Refused as error:
            self.refusal = error
            return None

    def _suggest(self, **values: str) -> None:
        self.suggested |= values
        self.data = {**self.suggested, **self.typed}

    def _add_suggestions(self, destination: Destination) -> None:
        reading = destination.reading
        self._suggest(
            source=destination.source_name,
            holds="reviews" if reading.reviews else "documents",
            date_order=reading.layout.choose_date_order(reading.table, reading.mapping) or "",
            encoding="",
            id_prefix=reading.source.id_prefix if reading.source else "",
            config=reading.config_text,
        )
        self._add_sheet_and_header_fields(reading.table)
        self._add_column_fields(reading)
        if not reading.reviews:
            self._add_owner_fields(reading)

    def _add_sheet_and_header_fields(self, table: Table) -> None:
        if len(table.sheets) > 1:
            self.fields["sheet"] = forms.ChoiceField(choices={sheet: sheet for sheet in table.sheets})
            self._suggest(sheet=table.sheet)

        if table.header_row:
            rows = {row.line: row.cells for row in table.top_rows if any(map(str.strip, row.cells))}
            rows[table.header_row] = table.headers
            labels = {line: _label_row(line, cells) for line, cells in rows.items()}
            self.fields["header_row"] = forms.ChoiceField(label="Headings are in", choices=labels)
            self._suggest(header_row=str(table.header_row))

    def _add_column_fields(self, reading: Reading) -> None:
        table = reading.table
        for index, name in enumerate(layouts.name_columns(table.headers[:MAX_COLUMNS_SHOWN])):
            examples = _list_examples(table, index)
            if not table.headers[index] and not examples:
                continue

            field_name = COLUMN_PREFIX + quote(name)
            field = reading.fields.get(index, "")
            label = table.headers[index] or f"Column {index + 1}"
            # `attest.toml` can name fields that no heading is guessed to hold.
            choices = {**FIELD_CHOICES, field: FIELD_CHOICES.get(field, field.capitalize())}
            self.fields[field_name] = forms.ChoiceField(label=label, required=False, choices=choices)
            self._suggest(**{field_name: field})
            self.columns.append(ColumnChoice(index, examples, self[field_name]))

    def _add_owner_fields(self, reading: Reading) -> None:
        own_matches = reading.layout.owner_matches
        for name in owner_names.find_names(reading.table, reading.mapping, reading.config, own_matches):
            field_name = OWNER_PREFIX + _hash(name.text)
            widget = SuggestingInput("owners", {"placeholder": "Keep as a team"})
            self.fields[field_name] = OwnerField(label=name.text, initial=name.suggested_owner, widget=widget)
            self._suggest(**{field_name: name.suggested_owner})
            self.owners.append(OwnerChoice(name, self[field_name]))


def find_typed(posted: Mapping[str, Any]) -> dict[str, str]:
    """Those of the posted fields that the admin has set, now or on an earlier visit."""
    try:
        shown = msgspec.json.decode(posted.get("shown", "{}"), type=Shown)
    except msgspec.DecodeError:
        raise Refused("The form could not be read. Open the page again.") from None

    typed = {}
    for name, value in posted.items():
        text = _clean_text(value)
        if name not in shown.suggested or text != _clean_text(shown.suggested[name]):
            typed[name] = text

    if shown.sheet and posted.get("sheet", shown.sheet) != shown.sheet:
        typed.pop("header_row", None)
    if "take_for" in typed:  # from a button that says which table this is
        typed["source"] = typed["take_for"]
    return typed


def _clean_text(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\0", "")


def _parse_reading_choices(typed: Mapping[str, str]) -> ReadingChoices:
    """The form's fields depend on these, so they are read before it can validate them. It reports any that are bad."""
    encoding = typed.get("encoding")
    header_row = typed.get("header_row", "")
    chosen_columns = {
        unquote(name.removeprefix(COLUMN_PREFIX)): field
        for name, field in typed.items()
        if name.startswith(COLUMN_PREFIX) and (field in FIELD_CHOICES or field in FIELDS)
    }
    return ReadingChoices(
        source_name=typed["source"].strip() if "source" in typed else None,
        encoding=encoding if encoding and encoding in ENCODINGS else None,
        sheet=typed.get("sheet") or None,
        header_row=int(header_row) if header_row.isdecimal() and len(header_row) < 10 else None,
        config_text=typed["config"] if "config" in typed and _is_valid_config(typed["config"]) else None,
        reviews=typed["holds"] == "reviews" if "holds" in typed else None,
        columns=chosen_columns,
    )


def _is_valid_config(text: str) -> bool:
    try:
        parse_config(text)
    except Refused:
        return False
    return True


def _label_row(line: int, cells: list[str]) -> str:
    text = ", ".join(cell for cell in cells if cell.strip())
    return Truncator(f"Row {line}: {text}").chars(MAX_ROW_LABEL_LENGTH)


def _list_examples(table: Table, index: int) -> list[str]:
    cells = [row[index] for row in table.rows[:EXAMPLE_SEARCH_ROWS] if row[index]]
    return [format_cell(cell) for cell in cells[:EXAMPLES_SHOWN]]


def _hash(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:12]
