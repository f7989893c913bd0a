"""`docfx.json`, whose `globalMetadata` and `fileMetadata` stand in for keys that a page lacks."""

import re
from pathlib import Path
from typing import Any

import pyjson5

from attest.core.errors import Refused
from attest.imports.readers.cells import Cell, to_cell
from attest.imports.readers.config import Config, normalize_name
from attest.imports.readers.folder_settings.files import InvalidSettings, read_text
from attest.imports.readers.folder_settings.globs import GlobSet
from attest.imports.readers.pages.keys import SPELLINGS, Key

FILE_NAME = "docfx.json"
FIELDS = ("owner", "review_interval")
# To docfx, `**.md` is short for `**/*.md`.
SHORT_GLOBSTAR = re.compile(r"(?<![^/])\*\*(?=[^/*])")
ERROR_POSITION = re.compile(r"near (\d+)")


class Setting:
    """What the file says under one key."""

    def __init__(self, name: str, default: Cell, by_glob: dict[str, Any]) -> None:
        self.name = name
        self.default = default
        self.values = [to_cell(value) for value in by_glob.values()]
        globs = [SHORT_GLOBSTAR.sub("**/*", glob.removeprefix("./").lstrip("/")) for glob in by_glob]
        self.globs = GlobSet(globs, ignore_case=True, braces=True)

    def find_value(self, path: str) -> Cell:
        positions = self.globs.match(path) if self.values else []
        return self.values[positions[-1]] if positions else self.default


class Docfx:
    def __init__(self, file: Path, root: Path, config: Config) -> None:
        self.file = file
        self.root = root
        build = self._get_object(_read_object(file, root), "build")
        self.global_metadata = self._read_metadata(build, "globalMetadata")
        self.file_metadata = self._read_metadata(build, "fileMetadata")
        self.settings = {field: self._list_settings(field, config) for field in FIELDS}

    def find_key(self, field: str, path: str) -> Key | None:
        """Takes a path from the file's own folder."""
        for setting in self.settings[field]:
            value = setting.find_value(path)
            if value:
                return Key(setting.name, value, line=0)
        return None

    def _read_metadata(self, build: dict[str, Any], section: str) -> dict[str, Any]:
        """The section's keys, and over them those of the files that it names."""
        names = build.get(f"{section}Files") or []
        if not isinstance(names, list):
            names = [names]

        metadata = self._get_object(build, section)
        for name in dict.fromkeys(map(str, names)):
            if not name.isprintable():
                raise InvalidSettings(f"{name[:200]!r} is not a file's name.", self.file)
            metadata |= _read_object(self.file.parent / name.replace("\\", "/"), self.root)
        return metadata

    def _list_settings(self, field: str, config: Config) -> list[Setting]:
        """In the order in which a page's own keys count."""
        typed_names = {normalize_name(name): name for name in self.global_metadata | self.file_metadata}
        names = config.list_keys(field, SPELLINGS[field])

        settings = []
        for name in [typed_names[name] for name in names if name in typed_names]:
            by_glob = self._get_object(self.file_metadata, name)
            try:
                settings.append(Setting(name, to_cell(self.global_metadata.get(name)), by_glob))
            except Refused as error:
                raise InvalidSettings(str(error), self.file) from None
        return settings

    def _get_object(self, parent: dict[str, Any], name: str) -> dict[str, Any]:
        value = parent.get(name) or {}
        if not isinstance(value, dict):
            raise InvalidSettings(f"{name[:200]!r} must be an object, in braces.", self.file)
        return value


def _read_object(file: Path, root: Path) -> dict[str, Any]:
    text = read_text(file, root)
    try:
        value = pyjson5.decode(text)
    except pyjson5.Json5Exception as error:
        position = ERROR_POSITION.search(error.message or "")
        line = text.count("\n", 0, max(int(position[1]) - 1, 0)) + 1 if position else 0
        message = "This is not valid JSON. Look for a missing comma, quotation mark or brace, here or just before."
        raise InvalidSettings(message, file, line) from None

    if not isinstance(value, dict):
        raise InvalidSettings("The file must hold one JSON object, in braces.", file)
    return value
