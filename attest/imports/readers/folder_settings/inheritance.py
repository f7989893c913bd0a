"""Fills in what a page does not say itself: from the nearest `docfx.json`, else from its repository's `CODEOWNERS`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from attest.core.errors import Refused
from attest.imports.readers.cells import Cell, format_cell
from attest.imports.readers.folder_settings import docfx
from attest.imports.readers.folder_settings.codeowners import CodeOwners, find_codeowners_file
from attest.imports.readers.folder_settings.docfx import Docfx
from attest.imports.readers.folder_settings.files import InvalidSettings
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.pages.keys import Key
from attest.imports.readers.values import parse_field
from attest.imports.records import Problem, Record

# What marks the top of a project, the surest first. The others serve for a copy that was made without Git.
ROOT_MARKS = (".git", ".github", ".gitlab", docfx.FILE_NAME)
T = TypeVar("T", Docfx, CodeOwners)


class UnreadableSetting(Exception):
    """What a page inherits cannot be told. The reason is among the problems."""


class SettingsFiles(Struct, frozen=True):
    """The files that apply in one folder, and the folder's path from where each file's patterns start."""

    docfx_file: Path | None
    docfx_prefix: str
    codeowners_file: Path | None
    repository: Path
    repository_prefix: str


class Inheritance:
    def __init__(self, folder: Path, options: ReadOptions) -> None:
        self.folder = folder.resolve()
        self.root = _find_root(self.folder)
        self.options = options
        self._problems: dict[Problem, None] = {}
        self._files_by_folder: dict[str, SettingsFiles] = {}
        self._docfx_files: dict[Path, Docfx | None] = {}
        self._codeowners_files: dict[Path, CodeOwners | None] = {}
        self._values: dict[tuple[str, Cell], str] = {}

    @property
    def problems(self) -> list[Problem]:
        return list(self._problems)

    def complete(self, record: Record) -> Record:
        """Where a file cannot be read, the record is silent on what that file might give."""
        if not record.version:  # The page could not be read, and may name an owner of its own.
            return record

        folder, _, name = record.path.rpartition("/")
        if folder not in self._files_by_folder:
            self._files_by_folder[folder] = self._find_files(self.folder / folder)
        files = self._files_by_folder[folder]
        if files.docfx_file is None and files.codeowners_file is None:
            return record

        if not record.review_interval and "review_interval" not in record.silent:
            try:
                record = replace(record, review_interval=self._read_docfx("review_interval", files, name))
            except UnreadableSetting:
                record = replace(record, silent=(*record.silent, "review_interval"))

        if not record.owner:
            try:
                owner = self._read_docfx("owner", files, name) or self._read_codeowners(files, name)
                record = replace(record, inherited_owner=owner)
            except UnreadableSetting:
                silent = dict.fromkeys([*record.silent, "inherited_owner", "inherits_empty_team"])
                record = replace(record, silent=tuple(silent))
        return record

    def _find_files(self, folder: Path) -> SettingsFiles:
        places = [folder, *folder.parents][: len(folder.parts) - len(self.root.parts) + 1]
        project = next((place for place in places if os.path.lexists(place / docfx.FILE_NAME)), None)
        # The nearest may be a submodule.
        repository = next((place for place in places if os.path.lexists(place / ".git")), self.root)
        return SettingsFiles(
            docfx_file=project / docfx.FILE_NAME if project else None,
            docfx_prefix=_build_prefix(folder, project or folder),
            codeowners_file=find_codeowners_file(repository),
            repository=repository,
            repository_prefix=_build_prefix(folder, repository),
        )

    def _read_docfx(self, field: str, files: SettingsFiles, name: str) -> str:
        file = files.docfx_file
        if file is None:
            return ""
        settings = self._open(self._docfx_files, file, lambda: Docfx(file, self.root, self.options.config))
        return self._parse(field, settings.find_key(field, files.docfx_prefix + name), file)

    def _read_codeowners(self, files: SettingsFiles, name: str) -> str:
        file = files.codeowners_file
        if file is None:
            return ""
        rules = self._open(self._codeowners_files, file, lambda: CodeOwners(file, files.repository))
        try:
            key = rules.find_owner(files.repository_prefix + name)
        except InvalidSettings as error:
            self._report(str(error), error.file, error.line)
            raise UnreadableSetting from None
        return self._parse("owner", key, file)

    def _open(self, opened: dict[Path, T | None], file: Path, read: Callable[[], T]) -> T:
        """Each file is read once, also one that turns out to be invalid."""
        if file not in opened:
            try:
                opened[file] = read()
            except InvalidSettings as error:
                opened[file] = None
                self._report(str(error), error.file, error.line)

        settings = opened[file]
        if settings is None:
            raise UnreadableSetting
        return settings

    def _parse(self, field: str, key: Key | None, file: Path) -> str:
        if key is None:
            return ""
        if (field, key.value) not in self._values:
            try:
                self._values[field, key.value] = parse_field(field, key.value, self.options)[field]
            except Refused as error:
                self._report(str(error), file, key.line, key.name, format_cell(key.value)[:200])
                raise UnreadableSetting from None
        return self._values[field, key.value]

    def _report(self, message: str, file: Path, line: int, field: str = "", value: str = "") -> None:
        path = Path(os.path.relpath(file, self.folder)).as_posix()
        self._problems[Problem(message, path, line, field, value)] = None


def _find_root(folder: Path) -> Path:
    """Nothing above it is read. Unlike `Path.exists`, `lexists` does not raise if access is refused."""
    for mark in ROOT_MARKS:
        for place in (folder, *folder.parents):
            if os.path.lexists(place / mark):
                return place
    return folder


def _build_prefix(folder: Path, start: Path) -> str:
    return "".join(f"{name}/" for name in folder.parts[len(start.parts) :])
