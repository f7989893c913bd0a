"""Turns a folder or a Git checkout of pages into records."""

import posixpath
from collections import defaultdict
from datetime import datetime
from functools import cached_property
from pathlib import Path

from attest.core.errors import Refused
from attest.imports.progress import SILENT, Reporter
from attest.imports.readers.addresses.address_book import AddressBook
from attest.imports.readers.addresses.claims import states_address
from attest.imports.readers.addresses.site import Site
from attest.imports.readers.cells import Cell
from attest.imports.readers.dates import DateOrder
from attest.imports.readers.folder_settings.inheritance import Inheritance
from attest.imports.readers.history.folders import FolderHistory
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.pages import folder_notes
from attest.imports.readers.pages.folder_scan import scan_folder
from attest.imports.readers.pages.keys import REFERENCE_FIELDS, Key, find_field
from attest.imports.readers.pages.page import Page, read_page
from attest.imports.readers.pages.paths import remove_suffixes
from attest.imports.readers.pages.references import PageIndex
from attest.imports.readers.values import (
    DATE_FIELDS,
    Values,
    convert_next_review,
    get_affected_fields,
    parse_default_owner,
    parse_field,
)
from attest.imports.records import VALUE_FIELDS, Listing, Problem, Record
from attest.imports.versions.page_history import NO_MEMORY, SourceMemory

CHECKSUM_LENGTH = 12
# A run without Git, a base URL or a default owner takes back nothing that an earlier run gave.
RUN_DEPENDENT_FIELDS = ("updated_at", "url", "aliases", "repository_link", "default_owner")


def read_folder(
    folder: Path,
    source: str,
    options: ReadOptions,
    base_url: str = "",
    encoding: str | None = None,
    memory: SourceMemory = NO_MEMORY,
    reporter: Reporter = SILENT,
) -> Listing:
    """List a folder's pages, with what their history says of them."""
    reader = FolderReader(folder, source, options, base_url, encoding, reporter)
    with FolderHistory(folder, source, options, encoding, reader.parse_review_date) as history:
        return history.complete(reader.build_listing(), reader.pages, memory, reporter)


def list_pages(
    folder: Path,
    source: str,
    options: ReadOptions,
    encoding: str | None = None,
    copy_of: Path | None = None,
) -> Listing:
    """List a folder's pages as they are now. A copy of a folder's pages inherits from the files around the original."""
    return FolderReader(folder, source, options, base_url="", encoding=encoding, copy_of=copy_of).build_listing()


class FolderReader:
    """Builds a record for each page of one folder. A page's id is the source's name followed by its path."""

    def __init__(
        self,
        folder: Path,
        source: str,
        options: ReadOptions,
        base_url: str,
        encoding: str | None,
        reporter: Reporter = SILENT,
        copy_of: Path | None = None,
    ) -> None:
        site = Site(base_url) if base_url else None

        self.source = source
        self.options = options
        self.default_owner = parse_default_owner(options)
        self.scan = scan_folder(folder, options.config)
        paths = reporter.counting("Pages read", sorted(self.scan.paths), len(self.scan.paths))
        self.pages = [read_page(folder, path, encoding, options.config) for path in paths]
        self.date_orders = _choose_date_orders(self.pages, options)
        self.addresses = AddressBook(self.pages, site, options.config)
        self.inheritance = Inheritance(copy_of or folder, options)
        self.problems: list[Problem] = []
        self.loose_references: list[Problem] = []  # in a page's text, to pages that are not here
        self._values: dict[tuple[str, str, Cell], Values] = {}  # Many pages have the same dates and owners.
        self._review_dates: dict[tuple[str, Cell], datetime | None] = {}

    @cached_property
    def index(self) -> PageIndex:
        return PageIndex(self.source, [page.path for page in self.pages])

    def build_listing(self) -> Listing:
        records = [self.inheritance.complete(self._build_record(page)) for page in self.pages]
        notes = [] if self.pages else ["There are no pages in this folder."]
        unreadable_pages = [page.problem for page in self.pages if page.problem]
        problems = self.scan.problems + unreadable_pages + self.problems
        problems += self.addresses.problems + self.inheritance.problems

        config = self.options.config
        unsettled = folder_notes.find_unsettled_dates(self.pages, config)
        notes += self.addresses.list_notes()
        notes += folder_notes.describe_files(self.scan)
        notes += folder_notes.describe_loose_references(self.loose_references)
        notes += folder_notes.describe_keys(self.pages, unsettled, self.options)
        return Listing(records, problems, notes, complete=not self.scan.problems, unsettled=unsettled)

    def parse_review_date(self, key: Key) -> datetime | None:
        """Read a key of a page's earlier version as today's pages are read. Return None if it holds no date."""
        cache_key = (key.name, key.value)
        if cache_key not in self._review_dates:
            order = self.date_orders.get(key.name) or self.options.choose_date_order(key.name, [key.value])
            try:
                values = parse_field("reviewed_at", key.value, self.options, order)
            except Refused:
                values = {}
            self._review_dates[cache_key] = values.get("reviewed_at")
        return self._review_dates[cache_key]

    def _build_record(self, page: Page) -> Record:
        values: Values = {}
        unknown_fields = list(VALUE_FIELDS if page.problem or page.bad_lines else RUN_DEPENDENT_FIELDS)
        self.problems += page.bad_lines
        # A due date is checked against the review, so it comes last.
        for field, key in sorted(page.keys.items(), key=lambda item: item[0] == "next_review_on"):
            try:
                values |= self._parse_key(page, field, key)
                convert_next_review(values, self.options)
            except Refused as error:
                self.problems.append(key.problem(page.path, str(error)))
                unknown_fields.extend(get_affected_fields(field))

        is_draft = values.pop("draft", "").lower() in ("true", "yes")
        if is_draft and values.get("approval_state") != "retired":
            values["approval_state"] = "draft"

        values["path"] = page.path
        if not page.problem:
            values["title"] = page.title or posixpath.basename(remove_suffixes(page.path))
        values["version"] = page.version
        values["checksum"] = page.blob[:CHECKSUM_LENGTH]
        values["default_owner"] = self.default_owner
        values |= self.addresses.get_values(page.path)

        silent = [field for field in unknown_fields if field in VALUE_FIELDS and not values.get(field)]
        # What its path or its heading gives serves only if it is new, as the keys that were lost may say otherwise.
        if page.problem or any(states_address(name, self.options.config) for name in page.lost_names):
            silent += ["url", "aliases"]
        if any(find_field(name, self.options.config) == "title" for name in page.lost_names):
            silent.append("title")
        if values.get("document_id"):
            values["aliases"] = (*values.get("aliases", ()), values["document_id"])

        return Record(
            id=self._build_id(page.path),
            silent=tuple(silent),
            file=page.path,
            line=_choose_line(page, values),
            **values,
        )

    def _build_id(self, path: str) -> str:
        return f"{self.source}/{path}"

    def _parse_key(self, page: Page, field: str, key: Key) -> Values:
        cache_key = (field, key.name, key.value)
        if cache_key not in self._values:
            self._values[cache_key] = parse_field(field, key.value, self.options, self.date_orders.get(key.name))

        values = dict(self._values[cache_key])
        for name in REFERENCE_FIELDS:
            if name in values:
                values[name] = self._resolve_references(page, key, name, values[name])
        return values

    def _resolve_references(self, page: Page, key: Key, field: str, references: tuple[str, ...]) -> tuple[str, ...]:
        ids = []
        for reference in references:
            path = self.index.find_path(reference, page.path)
            if path == page.path:
                raise Refused("A page cannot replace itself.")
            if path:
                ids.append(self._build_id(path))
            elif field == "superseded_by":  # A successor may be in another source.
                ids.append(reference)
            elif key.place == "text":
                self.loose_references.append(Problem("", page.path, key.line, key.name, reference))
            else:
                self.problems.append(key.problem(page.path, f"There is no page {reference[:200]!r} in this folder."))
        return tuple(dict.fromkeys(ids))


def _choose_date_orders(pages: list[Page], options: ReadOptions) -> dict[str, DateOrder | None]:
    """Return the order of day and month for each key's name, judged by its values on all the pages."""
    cells_by_name: defaultdict[str, set[Cell]] = defaultdict(set)
    for page in pages:
        for field in DATE_FIELDS:
            key = page.keys.get(field)
            if key:
                cells_by_name[key.name].add(key.value)

    return {name: options.choose_date_order(name, cells) for name, cells in cells_by_name.items()}


def _choose_line(page: Page, values: Values) -> int:
    """Return the line that a later problem should point at: that of the successor, or else of the review."""
    fields = ("superseded_by", "approval_state") if values.get("superseded_by") else ("reviewed_at",)
    for field in fields:
        if field in page.keys:
            return page.keys[field].line
    return 1
