"""Pairs a table's rows with the pages whose paths they give, whichever of the two is imported first."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from django.db.models import Q

from attest.imports.models import Source, SourceRecord
from attest.imports.records import Record

SEPARATOR = re.compile(r"[/\\]")
FILE_NAME = re.compile(r"\.[A-Za-z]{2,8}$")

Parts = tuple[str, ...]


class PagePath(NamedTuple):
    """Where a page lies."""

    key: str
    path: Parts  # within its source's folder
    folder_names: set[str]  # by which that folder may go

    def is_named_by(self, parts: Parts) -> bool:
        """A row may leave out folders at the start, or begin above the source's folder."""
        whole_paths = [(name, *self.path) for name in self.folder_names]
        return any(whole[-len(parts) :] == parts or parts[-len(whole) :] == whole for whole in whole_paths)


class PathIndex:
    def __init__(self, pages: Iterable[PagePath]) -> None:
        self.by_file_name = defaultdict(list)
        for page in pages:
            self.by_file_name[page.path[-1]].append(page)

    def find(self, texts: Iterable[str]) -> str | None:
        """The key of the one page that the first of these texts names, if any does."""
        for parts in map(_split, filter(_may_be_a_path, texts)):
            named = [page for page in self.by_file_name.get(parts[-1], ()) if page.is_named_by(parts)]
            keys = {page.key for page in named if page.path == parts} or {page.key for page in named}
            if len(keys) == 1:
                return keys.pop()
        return None


def find_documents_of_rows(rows: Iterable[Record]) -> dict[str, str]:
    """The id of the document of the page that a row names, by the row's id."""
    sources = list(_list_folders())
    naming = [row for row in rows if any(map(_may_be_a_path, (row.path, row.url, row.id)))] if sources else []
    if not naming:
        return {}

    pages = []
    for source in sources:
        names = _name_folder(source.name, source)
        for record_id, public_id in source.records.values_list("record_id", "document__public_id"):
            pages.append(PagePath(public_id, _split(record_id.removeprefix(f"{source.name}/")), names))
    index = PathIndex(pages)
    found = {row.id: index.find((row.path, row.url, row.id)) for row in naming}
    return {row_id: public_id for row_id, public_id in found.items() if public_id}


def find_documents_of_pages(source: str, pages: Mapping[str, Record]) -> dict[str, str]:
    """The id of the document of the row that names a page, by the page's id."""
    of_pages = SourceRecord.objects.exclude(source__location="").values("document")
    rows = SourceRecord.objects.filter(source__location="").exclude(document__in=of_pages)
    if not rows.exists():
        return {}

    names = _name_folder(source, Source.objects.filter(name=source).first())
    index = PathIndex(PagePath(page.id, _split(page.file), names) for page in pages.values() if page.file)
    found: dict[str, str] = {}
    columns = ("document__public_id", "document__path", "document__url", "record_id")
    for public_id, *texts in rows.order_by("record_id").values_list(*columns).iterator():
        page_id = index.find(texts)
        if page_id is not None:
            found.setdefault(page_id, public_id)
    return found


def _list_folders() -> Iterable[Source]:
    is_folder = Q(kind="", location__gt="")
    return Source.objects.filter(is_folder | Q(kind="git")).only("name", "location", "settings")


def _name_folder(name: str, source: Source | None) -> set[str]:
    if source is None:
        return {name}
    folder = source.settings.get("folder") or (source.location or "").removesuffix(".git")
    return {name, *_split(folder)[-1:]}


def _may_be_a_path(text: str) -> bool:
    return "://" not in text and FILE_NAME.search(text) is not None


def _split(path: str) -> Parts:
    return tuple(part for part in SEPARATOR.split(path) if part not in ("", ".", ".."))
