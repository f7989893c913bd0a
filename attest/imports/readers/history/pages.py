"""Answers an import's questions about one page: from Git if it can, and else from what earlier imports have left."""

from pathlib import Path

from msgspec.structs import replace

from attest.core.errors import Refused
from attest.documents.changes import Change
from attest.imports.readers.config import Config
from attest.imports.readers.history.files import GitFile
from attest.imports.readers.pages.page import hash_body, read_source
from attest.imports.readers.pages.parts import find_body, read_words
from attest.imports.readers.words import Text
from attest.imports.records import Comparison, Record, ReviewedText
from attest.imports.versions.comparing import compare_fingerprints
from attest.imports.versions.page_history import ImportedReview, KnownPage


class FolderPage:
    """The `texts.PageHistory` of a page in a folder."""

    def __init__(
        self,
        record: Record,
        known: KnownPage,
        git_file: GitFile | None,
        *,
        folder: Path,
        encoding: str | None,
        config: Config,
        show_changes: bool,
    ) -> None:
        self.record = record
        self.known = known
        self.git_file = git_file
        self.folder = folder
        self.encoding = encoding
        self.config = config
        self.show_changes = show_changes

    def complete_record(self) -> Record:
        """The record with its time of last change, its link and, where it needs one, its fingerprint."""
        record = self.record
        stamp = self.git_file.build_stamp() if self.git_file else ""
        earlier = self.known.record
        if self.git_file and stamp:
            record = replace(record, repository_link=self.git_file.build_link(earlier.repository_link))

        is_as_before = bool(stamp) and stamp == earlier.history_stamp and record.version == earlier.version
        # A record with a fingerprint may have its time from the front matter, which can change without a commit.
        if is_as_before and not earlier.fingerprint:
            return replace(record, history_stamp=stamp, updated_at=earlier.updated_at)

        updated_at = self.git_file.find_last_edit() if self.git_file else None
        is_safe = self.git_file is not None and self.git_file.is_safe_in_history(record.version)
        return replace(
            record,
            history_stamp=stamp,
            updated_at=updated_at or record.updated_at,
            fingerprint="" if is_safe else self._get_fingerprint(),
        )

    def find_reviewed_text(self, review: ImportedReview) -> ReviewedText | None:
        if self.git_file is None:
            return None
        return self.git_file.find_reviewed_text(review, self.record.reviewed_at)

    def compare(self, from_version: str) -> Comparison:
        change = Change(from_version=from_version, to_version=self.record.version)
        comparison = None
        if self.git_file is not None:
            comparison = self.git_file.compare(change, self._read_text, self.show_changes)
        if comparison is not None:
            return comparison

        old_fingerprint = self._recall_fingerprint(from_version)
        if not old_fingerprint:
            return Comparison(change)
        return compare_fingerprints(old_fingerprint, self._get_fingerprint(), change)

    def _get_fingerprint(self) -> str:
        earlier = self.known.record
        if earlier.fingerprint and earlier.version == self.record.version:
            return earlier.fingerprint
        return self._read_text().fingerprint

    def _recall_fingerprint(self, version: str) -> str:
        known = self.known
        if version == known.record.version:
            return known.record.fingerprint
        if known.change and version == known.change.from_version:
            return known.change.from_fingerprint
        return ""

    def _read_text(self) -> Text:
        source = read_source(self.folder / self.record.path, self.encoding)
        if hash_body(find_body(self.record.path, source)) != self.record.version:
            raise Refused(f"{self.record.path} changed while it was being read. Nothing was imported; try again.")
        return read_words(self.record.path, source, self.config)
