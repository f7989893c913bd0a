"""What the files in a repository's history hold. Each is read when it is first asked for, and only as far as needed."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from attest.core.errors import Refused
from attest.imports.readers.config import Config
from attest.imports.readers.decoding import decode
from attest.imports.readers.git import BlobReader
from attest.imports.readers.pages.keys import Key
from attest.imports.readers.pages.page import MAX_PAGE_BYTES, Page, hash_body, parse_page
from attest.imports.readers.pages.parts import find_body, read_words
from attest.imports.readers.words import Text

# One page's history is read at a time, so few files are wanted twice.
FILES_CACHED = 16


class Outline(Struct, frozen=True, gc=False):
    """What is remembered of a file's title and keys. It is empty if they cannot be read."""

    title: str = ""
    review_key: Key | None = None


class Contents:
    """A file is named by its blob. The empty name stands for no file."""

    def __init__(self, root: Path, paths_by_blob: Mapping[str, str], encoding: str | None, config: Config) -> None:
        self.blobs = BlobReader(root, MAX_PAGE_BYTES)
        self.paths_by_blob = paths_by_blob
        self.encoding = encoding
        self.config = config
        self._versions = {"": ""}
        self._outlines = {"": Outline()}
        self._fingerprints: dict[str, str] = {}  # by version
        self._read_source = lru_cache(FILES_CACHED)(self._fetch_source)
        self.read_text = lru_cache(FILES_CACHED)(self._render)

    def remember(self, page: Page) -> None:
        """Spares reading a file again that has been read from the checkout."""
        self._versions[page.blob] = page.version
        self._outlines[page.blob] = _outline(page)

    def get_version(self, blob: str) -> str:
        """Empty if the file cannot be read."""
        if blob not in self._versions:
            source = self._read_source(blob)
            self._versions[blob] = "" if source is None else hash_body(self.read_body(blob))
        return self._versions[blob]

    def get_outline(self, blob: str) -> Outline:
        if blob not in self._outlines:
            try:
                page = parse_page(self._get_path(blob), self._read_source(blob) or "", self.config)
                self._outlines[blob] = _outline(page)
            except Refused:
                self._outlines[blob] = Outline()
        return self._outlines[blob]

    def read_body(self, blob: str) -> str:
        return find_body(self._get_path(blob), self._read_source(blob) or "")

    def differ(self, old_blob: str, new_blob: str) -> bool:
        """Whether the files have other words or link targets. One that cannot be read differs from any."""
        old_version = self.get_version(old_blob)
        new_version = self.get_version(new_blob)
        if not old_version or not new_version:
            return True
        if old_version == new_version:
            return False
        return self._get_fingerprint(old_blob) != self._get_fingerprint(new_blob)

    def _get_fingerprint(self, blob: str) -> str:
        version = self.get_version(blob)
        if version not in self._fingerprints:
            self._fingerprints[version] = self.read_text(blob).fingerprint
        return self._fingerprints[version]

    def _render(self, blob: str) -> Text:
        return read_words(self._get_path(blob), self._read_source(blob) or "", self.config)

    def _get_path(self, blob: str) -> str:
        return self.paths_by_blob.get(blob, "")

    def _fetch_source(self, blob: str) -> str | None:
        data = self.blobs.read(blob)
        if data is None:
            return None
        try:
            return decode(data, self.encoding).text
        except Refused:
            return None


def _outline(page: Page) -> Outline:
    return Outline(page.title, page.keys.get("reviewed_at"))
