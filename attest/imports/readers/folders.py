"""Turns a folder or a Git checkout of Markdown into records."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from attest.core.errors import Refused
from attest.imports.readers import git, pages, values
from attest.imports.readers.dates import Order
from attest.imports.readers.pages import Page
from attest.imports.readers.values import Options
from attest.imports.records import VALUES, Listing, Problem, Record

NUMBERED = re.compile(r"(?:[a-z]{2,5}[-_ ]?)?0*(\d{1,9})(?!\d)", re.IGNORECASE)


def read_folder(
    folder: Path, source: str, options: Options, base_url: str = "", encoding: str | None = None
) -> Listing:
    """A page's id is the source's name and its path. Hidden folders and symbolic links are passed over."""
    if base_url and not re.match(r"https?://[^/\s]+\S*$", base_url):
        raise Refused("The base URL must look like https://docs.example.org/handbook.", "base_url")
    unlisted: list[Problem] = []
    found = [pages.read_page(folder, path, encoding) for path in sorted(_paths(folder, unlisted.append))]
    history = git.history(folder) or git.History({}, {})
    reader = Reader(source, found, options)
    records = [reader.record(page, _addresses(page.path, base_url), history) for page in found]
    notes = [] if found else ["There are no Markdown pages in this folder."]
    if found and not history.changed_at:
        notes.append("Git knows no history of these files, so they have no time of last change.")
    return Listing(records, unlisted + reader.problems, notes, complete=not unlisted)


class Reader:
    def __init__(self, source: str, found: list[Page], options: Options) -> None:
        self.source, self.options = source, options
        self.problems = [page.problem for page in found if page.problem]
        self.default_owner = values.read("owner", options.default_owner, options)["owner"]
        self.by_name, dates = defaultdict[str, set[str]](set), defaultdict[str, set[values.Cell]](set)
        for page in found:
            folder, name = posixpath.split(page.path)
            number = NUMBERED.match(name)
            for known_as in (page.path, pages.stem(page.path), *([f"{folder}#{number[1]}"] if number else ())):
                self.by_name[known_as].add(page.path)
            for key in filter(None, map(page.keys.get, values.DATES)):
                dates[key.name].add(key.value)
        self.orders: dict[str, Order | None] = {name: options.order_of(name, cells) for name, cells in dates.items()}

    def record(self, page: Page, addresses: list[str], history: git.History) -> Record:
        found, unread = self._values(page)
        found |= {"path": page.path, "title": page.title, "version": page.version, "default_owner": self.default_owner}
        if addresses:
            found |= {"url": addresses[0], "aliases": tuple(addresses[1:])}
        found["updated_at"] = history.changed_at.get(page.path) or found.get("updated_at")
        # A run without Git, a base URL or a default owner takes back nothing that an earlier one gave.
        unknown = VALUES if page.problem else ("updated_at", "url", "aliases", "default_owner", *unread)
        telling = ("superseded_by", "approval_state") if found.get("superseded_by") else ("reviewed_at",)
        return Record(
            id=f"{self.source}/{page.path}",
            former_ids=tuple(f"{self.source}/{path}" for path in history.former_paths.get(page.path, ())),
            silent=tuple(field for field in unknown if field in VALUES and not found.get(field)),
            file=page.path,
            line=next((page.keys[field].line for field in telling if field in page.keys), 1),
            **found,
        )

    def _values(self, page: Page) -> tuple[dict[str, Any], list[str]]:
        found: dict[str, Any] = {}
        unread: list[str] = []
        for field, key in page.keys.items():
            try:
                given = values.read(field, key.value, self.options, self.orders.get(key.name))
                for name in given.keys() & {"superseded_by", "replaces"}:
                    given[name] = tuple(self._id(page, name, reference) for reference in given[name])
                found = values.completed(found | given, self.options)
            except Refused as error:
                self.problems.append(Problem(str(error), page.path, key.line, key.name, values.shown(key.value)[:200]))
                unread += values.bearing_on(field)
        if found.pop("draft", "").lower() in ("true", "yes") and found.get("approval_state") != "retired":
            found["approval_state"] = "draft"
        return found, unread

    def _id(self, page: Page, field: str, reference: str) -> str:
        """Of the page that a path, a name or a number such as ADR-7 refers to. A successor may also be elsewhere."""
        folder, path = posixpath.dirname(page.path), unquote(reference.partition("#")[0])
        names = [
            posixpath.normpath(posixpath.join(folder, path)),
            path.strip("/"),
            path.removeprefix(f"{self.source}/"),
        ]
        if number := NUMBERED.fullmatch(reference):
            names.append(f"{folder}#{number[1]}")
        paths = next((self.by_name[name] for name in names if len(self.by_name.get(name, ())) == 1), None)
        if paths == {page.path}:
            raise Refused("A page cannot replace itself.")
        if not paths and field == "replaces":
            raise Refused(f"There is no page {reference[:200]!r} in this folder.")
        return f"{self.source}/{min(paths)}" if paths else reference


def _paths(folder: Path, report: Callable[[Problem], None]) -> Iterator[str]:
    def unlisted(error: OSError) -> None:
        report(Problem(f"The folder cannot be read: {error.strerror}.", os.path.relpath(error.filename, folder)))

    for parent, children, names in os.walk(folder, onerror=unlisted):
        children[:] = [name for name in children if not name.startswith(".") and name != "node_modules"]
        for file in (Path(parent, name) for name in names if pages.SUFFIX.search(name) and not name.startswith(".")):
            if file.is_file() and not file.is_symlink():
                path = file.relative_to(folder).as_posix()
                if path == (readable := path.encode(errors="replace").decode()):
                    yield path
                else:
                    report(Problem("The file's name is not UTF-8.", readable))


def _addresses(path: str, base_url: str) -> list[str]:
    """Where a page is published, then where other site generators would put it."""
    if not base_url:
        return []
    name = pages.stem(path)
    short = re.sub(r"(^|/)_?index$", r"\1", name)
    usual = path if "/blob/" in base_url else f"{name}.html" if ".html." in path.lower() else short
    return [f"{base_url.rstrip('/')}/{quote(one)}" for one in dict.fromkeys((usual, short, f"{name}.html", path))]
