"""Works out how to read an upload: as the admin has chosen, else as its last edition was read, else by guessing."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from django.db.models import Q

from attest.imports import layouts
from attest.imports.layouts import ColumnFields, Layout, TableFile
from attest.imports.models import Source, Upload, UploadState
from attest.imports.readers.config import Config, parse_config
from attest.imports.readers.remedies import Remedies
from attest.imports.readers.tables.table import Table
from attest.imports.uploads import recognition
from attest.imports.uploads.recognition import Likeness

MAX_SUGGESTED_NAME_LENGTH = 190
PREVIEW_REMEDIES = Remedies(
    date_order="Say which with “Order of dates”.",
    encoding="Choose its “Encoding”.",
    sheet="To read another, choose it under “Sheet”.",
    header_row="If the headings are in another row, choose it under “Headings are in”.",
    id_prefix="If they are other documents, fill in “Prefix for IDs”.",
    column="To read it as “{label}”, choose that for “{heading}” under “Columns”.",
    rival_columns=(
        "If the second counts, choose “{label}” for it under “Columns”. "
        "If the first does, put {line} under [keys] in “Settings for reading it”."
    ),
)


@dataclass(frozen=True, kw_only=True)
class ReadingChoices:
    """What the admin has chosen that bears on which table this is. None leaves the choice to Attest."""

    source_name: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    config_text: str | None = None
    reviews: bool | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # by the names of `layouts.name_columns`


@dataclass(frozen=True, kw_only=True)
class Reading:
    """An upload as it is read for one source, which may be a new one."""

    source: Source | None
    layout: Layout
    config_text: str
    config: Config
    table: Table
    fields: ColumnFields
    reviews: bool

    @property
    def mapping(self) -> dict[str, int]:
        return layouts.to_mapping(self.fields)


@dataclass(frozen=True, kw_only=True)
class Destination:
    """Which table an upload is taken for."""

    reading: Reading
    source_name: str
    table_names: list[str]  # of all that Attest has
    free_name: str  # for it as a table of its own
    likeness: Likeness | None = None  # to the table that it is taken for
    alternative: Likeness | None = None  # to the likeliest table: one that has its rows, or else its file's name


class UploadReader:
    def __init__(self, path: Path, file_name: str, choices: ReadingChoices) -> None:
        self.choices = choices
        self.file = TableFile(
            path,
            file_name,
            encoding=choices.encoding,
            sheet=choices.sheet,
            header_row=choices.header_row,
            remedies=PREVIEW_REMEDIES,
        )

    def find_destination(self) -> Destination:
        """Raises `Refused` if the file cannot be read."""
        tables = {source.name: source for source in Source.objects.filter(Q(location="") | Q(location=None))}
        readings = {name: self._read_for(source) for name, source in tables.items() if _is_in_use(source)}
        likenesses = {
            name: _compare(reading) for name, reading in readings.items() if self._is_worth_comparing(reading)
        }
        ranked = sorted(likenesses.values(), key=lambda likeness: likeness.rank, reverse=True)
        editions = [likeness for likeness in ranked if likeness.is_edition]
        namesakes = [likeness for likeness in ranked if likeness.has_same_file_name]

        free_name = _find_free_name(self.file.name, taken=readings.keys())
        source_name = self.choices.source_name
        if source_name is None:
            source_name = editions[0].source_name if editions else free_name

        return Destination(
            reading=readings.get(source_name) or self._read_for(None),
            source_name=source_name,
            table_names=sorted(readings, key=str.casefold),
            free_name=free_name,
            likeness=likenesses.get(source_name),
            alternative=next(iter(editions or namesakes), None),
        )

    def _is_worth_comparing(self, reading: Reading) -> bool:
        assert reading.source
        is_named = reading.source.name == self.choices.source_name
        return is_named or recognition.is_worth_comparing(reading.source, reading.table)

    def _read_for(self, source: Source | None) -> Reading:
        layout = layouts.load(source)
        config_text = self.choices.config_text
        if config_text is None:
            config_text = source.config if source else ""
        config = parse_config(config_text).over(layout.nearby_config)
        table = self.file.read(layout, config)

        names = layouts.name_columns(table.headers)
        chosen = {index: self.choices.columns[name] for index, name in enumerate(names) if name in self.choices.columns}
        fields = layouts.overlay(layout.choose_fields(table, config), chosen)

        reviews = self.choices.reviews
        if reviews is None:
            reviews = layout.choose_reviews(table, layouts.to_mapping(fields))
        return Reading(
            source=source,
            layout=layout,
            config_text=config_text,
            config=config,
            table=table,
            fields=fields,
            reviews=reviews,
        )


def _compare(reading: Reading) -> Likeness:
    assert reading.source
    return recognition.compare(reading.source, reading.table, reading.mapping, reviews=reading.reviews)


def _is_in_use(source: Source) -> bool:
    """A table of past reviews has no records, only runs. A name whose runs all failed is free."""
    return source.records.exists() or source.runs.exclude(result="").exists()


def _find_free_name(file_name: str, taken: Collection[str]) -> str:
    others = Source.objects.folders_and_connections().values_list("name", flat=True)
    on_their_way = Upload.objects.filter(state=UploadState.CONFIRMED).values_list("source_name", flat=True)
    used = {*taken, *others, *on_their_way}

    printable = "".join(character if character.isprintable() else " " for character in file_name)
    name = printable[:MAX_SUGGESTED_NAME_LENGTH].strip()
    numbered = (f"{name} ({number})" for number in count(2))
    return name if name not in used else next(other for other in numbered if other not in used)
