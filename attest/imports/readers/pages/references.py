"""Finds the page that another refers to by its path, its name, or a number such as ADR-7."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import unquote

from attest.imports.readers.pages.paths import FOLDER_PAGE_NAMES, remove_suffixes

NUMBERED_NAME = re.compile(r"(?:(?P<prefix>[a-z]{2,5})[-_ ]?)?0*(?P<number>\d{1,9})(?!\d)", re.IGNORECASE)


class PageIndex:
    def __init__(self, source: str, paths: Iterable[str]) -> None:
        self.source = source
        self.paths_by_name: defaultdict[str, set[str]] = defaultdict(set)
        for path in paths:
            self.paths_by_name[path].add(path)
            self.paths_by_name[remove_suffixes(path)].add(path)

            folder, name = _split_name(path)
            match = NUMBERED_NAME.match(name)
            if match:
                self.paths_by_name[f"{folder}#{match['number']}"].add(path)
            if match and match["prefix"]:
                self.paths_by_name[f"#{match['prefix'].lower()}#{match['number']}"].add(path)

    def find_path(self, reference: str, referring_path: str) -> str | None:
        """Return the path of the page that is meant, unless no page fits or several do."""
        folder = posixpath.dirname(referring_path)
        target = unquote(reference.partition("#")[0])
        names = [
            posixpath.normpath(posixpath.join(folder, target)),
            target.strip("/"),
            target.removeprefix(f"{self.source}/"),
        ]
        match = NUMBERED_NAME.fullmatch(reference)
        if match:
            names.append(f"{_split_name(referring_path)[0]}#{match['number']}")
        if match and match["prefix"]:
            names.append(f"#{match['prefix'].lower()}#{match['number']}")

        for name in names:
            paths = self.paths_by_name.get(name, set())
            if len(paths) == 1:
                return next(iter(paths))
        return None


def _split_name(path: str) -> tuple[str, str]:
    """A record may have a folder to itself, which then has the number: “proposals/0007/README.md”."""
    folder, file_name = posixpath.split(path)
    parent, folder_name = posixpath.split(folder)
    if remove_suffixes(file_name).lower() in FOLDER_PAGE_NAMES and NUMBERED_NAME.match(folder_name):
        return parent, folder_name
    return folder, file_name
