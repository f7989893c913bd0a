"""Finds a folder's pages, and counts the files that are not read."""

import os
from collections import defaultdict
from pathlib import Path

from msgspec import Struct, field

from attest.imports.readers.config import FILE_NAME, Config
from attest.imports.readers.decoding import replace_undecodable
from attest.imports.readers.pages.paths import is_page
from attest.imports.records import Problem

SETTINGS_FILES = (FILE_NAME, "docfx.json", "CODEOWNERS")
SYMBOLIC_LINK = "symbolic link"


class FolderScan(Struct, frozen=True):
    """Paths are within the folder."""

    paths: list[str] = []
    problems: list[Problem] = []  # each means that pages may be missing from `paths`
    excluded: list[str] = []
    others: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by suffix, or as links


def scan_folder(folder: Path, config: Config) -> FolderScan:
    """Hidden files and folders, and `node_modules`, are passed over. No symbolic link is followed."""
    scan = FolderScan()
    prefixes = [""]
    while prefixes:
        prefix = prefixes.pop()
        try:
            entries = list(os.scandir(folder / prefix))
        except OSError as error:
            if not config.excludes(prefix):
                path = replace_undecodable(prefix.rstrip("/") or ".")
                scan.problems.append(Problem(f"The folder cannot be read: {error.strerror}.", path))
            continue

        for entry in entries:
            if entry.name.startswith(".") or entry.name == "node_modules":
                continue
            if entry.is_dir(follow_symlinks=False):
                prefixes.append(f"{prefix}{entry.name}/")
            else:
                _add_file(scan, entry, prefix + entry.name, config)
    return scan


def _add_file(scan: FolderScan, entry: os.DirEntry[str], path: str, config: Config) -> None:
    printable_path = replace_undecodable(path)
    if config.excludes(path):
        scan.excluded.append(printable_path)
    elif entry.is_symlink():
        scan.others[SYMBOLIC_LINK].append(printable_path)
    elif not is_page(entry.name) or not entry.is_file():
        if entry.name not in SETTINGS_FILES:
            scan.others[Path(printable_path).suffix.lower()].append(printable_path)
    elif path == printable_path:
        scan.paths.append(path)
    else:
        scan.problems.append(Problem("The file's name is not UTF-8.", printable_path))
