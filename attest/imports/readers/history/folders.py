"""Adds to a folder's listing what its history, and the imports before this one, say of its pages."""

import os
import subprocess
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from attest.imports.progress import Reporter
from attest.imports.readers.git import quote_git
from attest.imports.readers.history.files import GitFile
from attest.imports.readers.history.identities import Candidate, find_moves
from attest.imports.readers.history.pages import FolderPage
from attest.imports.readers.history.repository import Repository
from attest.imports.readers.history.review_dates import ReviewDates
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.pages.keys import Key
from attest.imports.readers.pages.page import Page
from attest.imports.records import VALUE_FIELDS, Listing, Record
from attest.imports.versions.page_history import NOTHING_KNOWN, SourceMemory, examine

NO_HISTORY = (
    "Git knows no history of these files, so they have no time of last change, "
    "and it is not known which text their reviews saw."
)


class Location(NamedTuple):
    """The repository that a folder is in, if it can be read, and the folder's path within it."""

    dates: ReviewDates | None
    prefix: str


class FolderHistory(ExitStack):
    """The repositories that hold a folder's pages: the one around it, and any submodules within it."""

    def __init__(
        self,
        folder: Path,
        source: str,
        options: ReadOptions,
        encoding: str | None,
        parse_date: Callable[[Key], datetime | None],
    ) -> None:
        super().__init__()
        self.folder = folder.resolve()
        self.source = source
        self.options = options
        self.encoding = encoding
        self.parse_date = parse_date
        self.notes: list[str] = []
        self._locations: dict[str, Location] = {}  # by folder

    def complete(self, listing: Listing, pages: Sequence[Page], memory: SourceMemory, reporter: Reporter) -> Listing:
        """`pages` are those that the listing's records were built from, in the same order."""
        reporter.begin("Reading the history")
        git_files = {}
        for record, page in zip(listing.records, pages, strict=True):
            git_file = self._open_file(page)
            if git_file is not None:
                git_files[record.id] = git_file
        moves = find_moves(self._collect_candidates(git_files, memory), memory.pages)
        displaced = {earlier_id: record_id for record_id, earlier_id in moves.items() if earlier_id in git_files}

        records = []
        findings = {}
        for record in reporter.counting("Pages traced through the history", listing.records, len(listing.records)):
            known = NOTHING_KNOWN if record.id in displaced else memory.pages.get(record.id, NOTHING_KNOWN)
            if record.id in moves:
                known = memory.pages[moves[record.id]]
                record = replace(record, former_ids=(moves[record.id],))
            if not record.version:  # It could not be read.
                records.append(record)
                continue

            history = FolderPage(
                record,
                known,
                git_files.get(record.id),
                folder=self.folder,
                encoding=self.encoding,
                config=self.options.config,
                show_changes=memory.show_changes,
            )
            records.append(_unmark_known_fields(history.complete_record()))
            found = examine(history, record, known)
            if found is not None:
                findings[record.id] = found

        if records and not any(record.history_stamp for record in records):
            self.notes.append(NO_HISTORY)
        records += self._list_pages_of_empty_submodules(memory)
        notes = [*listing.notes, *self.notes]
        return replace(listing, records=records, notes=notes, findings=findings, displaced=displaced)

    def _open_file(self, page: Page) -> GitFile | None:
        parent, _, name = f"{self.folder.as_posix()}/{page.path}".rpartition("/")
        dates, prefix = self._locate(parent)
        if dates is None:
            return None
        if page.version:
            dates.repository.contents.remember(page)
        return GitFile(dates, prefix + name)

    def _locate(self, folder: str) -> Location:
        if folder not in self._locations:
            parent, _, name = folder.rpartition("/")
            if _is_root_of_a_repository(Path(f"{folder}/")):
                self._locations[folder] = Location(self._open_repository(Path(f"{folder}/")), prefix="")
            elif "/" in folder:
                dates, prefix = self._locate(parent)
                self._locations[folder] = Location(dates, f"{prefix}{name}/")
            else:
                self._locations[folder] = Location(None, prefix="")
        return self._locations[folder]

    def _open_repository(self, root: Path) -> ReviewDates | None:
        try:
            repository = self.enter_context(closing(Repository(root, self.encoding, self.options.config)))
        except OSError as error:
            self.notes.append(f"Git could not be run: {error.strerror}.")
            return None
        except subprocess.CalledProcessError as error:
            self.notes.append(f"Git could not read the history: {quote_git(error)}")
            return None

        if repository.log.is_shallow:
            self.notes.append(
                "This is a shallow clone, so for most reviews it is not known which text they saw. "
                "Fetch the whole history, with `git fetch --unshallow`, and import again."
            )
        return ReviewDates(repository, self.parse_date, self.options)

    def _collect_candidates(self, git_files: dict[str, GitFile], memory: SourceMemory) -> dict[str, list[Candidate]]:
        """The pages that have been at each id which the source gave before, where one of them has moved."""
        candidates: defaultdict[str, list[Candidate]] = defaultdict(list)
        if not memory.pages:
            return candidates

        for record_id, git_file in git_files.items():
            if git_file.build_stamp() == memory.pages.get(record_id, NOTHING_KNOWN).record.history_stamp:
                continue
            for path in git_file.list_former_paths():
                earlier_id = self._build_id(git_file.repository, path)
                if earlier_id in memory.pages:
                    candidates[earlier_id].append(Candidate(record_id, git_file, path))

        for earlier_id in candidates.keys() & git_files.keys():
            git_file = git_files[earlier_id]
            candidates[earlier_id].insert(0, Candidate(earlier_id, git_file, git_file.path))
        return candidates

    def _build_id(self, repository: Repository, path: str) -> str:
        relative_path = os.path.relpath(repository.root / path, self.folder)
        return f"{self.source}/{Path(relative_path).as_posix()}"

    def _list_pages_of_empty_submodules(self, memory: SourceMemory) -> list[Record]:
        """Pages of a submodule that is not checked out have not left. Nothing is known of them today."""
        repositories = {dates.repository for dates, _ in self._locations.values() if dates}
        folders = [repository.root / path for repository in repositories for path in repository.log.submodule_paths]

        records = []
        for folder in sorted(folders):
            if folder.is_relative_to(self.folder) and folder.is_dir() and not any(folder.iterdir()):
                path = folder.relative_to(self.folder).as_posix()
                self.notes.append(f"The submodule {path!r} is not checked out, so any pages in it were not read.")
                for record_id, known in memory.pages.items():
                    if record_id.startswith(f"{self.source}/{path}/") and not known.record.gone:
                        records.append(Record(id=record_id, silent=VALUE_FIELDS))
        return records


def _is_root_of_a_repository(folder: Path) -> bool:
    """A `.git` folder without a HEAD is one that Git passes over. `Path.is_file` raises if access is refused."""
    return any(os.path.isfile(folder / name) for name in (".git", ".git/HEAD"))  # noqa: PTH113


def _unmark_known_fields(record: Record) -> Record:
    """Take the fields that the history has filled in out of `silent`."""
    given = [field for field in ("updated_at", "repository_link") if getattr(record, field)]
    return replace(record, silent=tuple(field for field in record.silent if field not in given))
