"""Which of a commit's new files are its old ones under other names.

A file keeps its identity if its title stayed and it is still like itself, or if all its other words stayed.
One that is only like an old file is another document. If it has that file's review date, its text is still traced to
that file, for which the date was written.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Indel

from attest.imports.readers.history.contents import Contents
from attest.imports.readers.history.log import FileChange

# As Git has it. Without a title to go by, pages made from one form would pass that.
MIN_SIMILARITY = 0.5
MIN_SIMILARITY_WITHOUT_TITLE = 0.9
WORDS_COMPARED = 20_000
FIRST_HEADING = re.compile(r"\A\s*(?:(?:[^\w\s]{3,}\n)?.+\n[=*#~^-]+[ \t]*\n|[#=].*)")
# With link targets, which a move often changes.
NOT_LETTERS = re.compile(r"\]\([^()\s]*\)|[^\w\]]+|[\]_]")


class Rename(NamedTuple):
    old_path: str
    keeps_identity: bool


class RenameFinder:
    def __init__(self, changes: Mapping[str, FileChange], contents: Contents, known: Mapping[str, Rename]) -> None:
        """`known` holds renames that have been found already."""
        self.contents = contents
        self.renames = dict(known)
        self._words: dict[str, list[str]] = {}  # by blob
        moved_away = {rename.old_path for rename in known.values()}

        # The blobs that are still without a partner, by path.
        self.added: dict[str, str] = {}
        self.deleted: dict[str, str] = {}
        self.modified: dict[str, FileChange] = {}
        for path, change in changes.items():
            if not change.old_blob and path not in known:
                self.added[path] = change.new_blob
            elif not change.new_blob and path not in moved_away:
                self.deleted[path] = change.old_blob
            elif change.old_blob and change.new_blob and path not in moved_away:
                self.modified[path] = change

    def find(self) -> dict[str, Rename]:
        """Return the renames by their new paths."""
        self._pair(self._get_title_and_version, self._choose_by_path)
        self._pair(self._get_title, self._choose_by_text)
        self._pair(self._hash_letters_below_title, self._choose_by_words_below_title)
        self._pair(self._get_review_date, self._choose_by_text, keeps_identity=False)

        # A page may move aside in the same commit in which another takes its path.
        versions = {self.contents.get_version(blob) for blob in self.added.values()} if self.modified else set()
        self.deleted = {}
        for path, change in self.modified.items():
            if versions and self.contents.get_version(change.old_blob) in versions and self._retitles(change):
                self.deleted[path] = change.old_blob
        self._pair(self._get_title_and_version, self._choose_by_path)
        return self.renames

    def _pair(
        self,
        get_key: Callable[[str], Hashable],
        choose: Callable[[str, list[str]], str | None],
        keeps_identity: bool = True,
    ) -> None:
        """Gives each deleted file the added one that `choose` picks from those with its key. None is no key."""
        if not self.added or not self.deleted:
            return

        added_by_key = defaultdict(list)
        for path, blob in self.added.items():
            added_by_key[get_key(blob)].append(path)
        added_by_key.pop(None, None)

        for old_path, blob in list(self.deleted.items()):
            candidates = added_by_key[get_key(blob)]
            new_path = choose(old_path, candidates) if candidates else None
            if new_path is not None:
                self.renames[new_path] = Rename(old_path, keeps_identity)
                candidates.remove(new_path)
                del self.added[new_path]
                del self.deleted[old_path]

    def _get_title_and_version(self, blob: str) -> Hashable:
        version = self.contents.get_version(blob)
        return (self.contents.get_outline(blob).title, version) if version else None

    def _get_title(self, blob: str) -> Hashable:
        return self.contents.get_outline(blob).title if self.contents.get_version(blob) else None

    def _get_review_date(self, blob: str) -> Hashable:
        key = self.contents.get_outline(blob).review_key
        return key.value if key else None

    def _hash_letters_below_title(self, blob: str) -> Hashable:
        """A rough stand-in for the words below the title, which spares rendering every file of a large commit."""
        letters = NOT_LETTERS.sub("", FIRST_HEADING.sub("", self.contents.read_body(blob)))
        return hash(letters) if letters else None

    def _list_words_below_title(self, blob: str) -> list[str]:
        text = self.contents.read_text(blob)
        return " ".join(text.lines[1:] if 0 in text.heading_lines else text.lines).split()

    def _choose_by_words_below_title(self, old_path: str, candidates: list[str]) -> str | None:
        path = self._choose_by_path(old_path, candidates)
        is_same = self._list_words_below_title(self.deleted[old_path]) == self._list_words_below_title(self.added[path])
        return path if is_same else None

    def _choose_by_path(self, old_path: str, candidates: list[str]) -> str:
        return process.extractOne(old_path, candidates, scorer=Indel.normalized_similarity)[0]

    def _choose_by_text(self, old_path: str, candidates: list[str]) -> str | None:
        old_blob = self.deleted[old_path]
        has_title = bool(self.contents.get_outline(old_blob).title)
        best = process.extractOne(
            self._list_words(old_blob),
            [self._list_words(self.added[path]) for path in candidates],
            scorer=Indel.normalized_similarity,
            score_cutoff=MIN_SIMILARITY if has_title else MIN_SIMILARITY_WITHOUT_TITLE,
        )
        return candidates[best[2]] if best else None

    def _list_words(self, blob: str) -> list[str]:
        if blob not in self._words:
            self._words[blob] = self.contents.read_body(blob).split()[:WORDS_COMPARED]
        return self._words[blob]

    def _retitles(self, change: FileChange) -> bool:
        old_title = self.contents.get_outline(change.old_blob).title
        return old_title != self.contents.get_outline(change.new_blob).title
