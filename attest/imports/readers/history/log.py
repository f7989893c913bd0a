"""A repository's commits and the pages that each changed, from one run of `git log`."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from msgspec import Struct

from attest.imports.readers.decoding import replace_undecodable
from attest.imports.readers.git import FILE_MODES, SUBMODULE_MODE, is_shallow_clone, run_git
from attest.imports.readers.pages.paths import is_page

HEADER_FIELDS = ("%H", "%P", "%ct", "%aN", "%aE", "%s")
# Git's own search for renames is left off: it gives up on large commits, and takes pages made from one form for one.
LOG_OPTIONS = (
    "-z",
    f"--format={'%x00'.join(HEADER_FIELDS)}",
    "--raw",
    "--root",
    "--no-abbrev",
    "--no-renames",
    "--no-relative",
    "--no-show-signature",
    "--ignore-submodules=none",
    "--diff-merges=first-parent",
    "--topo-order",
    "--encoding=UTF-8",
)
# A commit may claim a time that `datetime` cannot hold.
MAX_TIMESTAMP = 2**37
MAX_TEXT_LENGTH = 200


class FileChange(Struct, frozen=True, gc=False):
    old_blob: str  # empty if the file was added
    new_blob: str  # empty if it was deleted


class Commit(Struct, frozen=True, eq=False, gc=False):
    id: str
    parents: list[str]
    committed_at: datetime | None
    author_name: str
    author_email: str
    subject: str
    changes: dict[str, FileChange]  # since the first parent, by path from the repository's root

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1


class Log:
    """The main line is the chain of first parents: the states that the branch itself has been in."""

    def __init__(self, root: Path) -> None:
        self.is_shallow = is_shallow_clone(root)
        self.submodule_paths: set[str] = set()  # present or past
        self.paths_by_blob: dict[str, str] = {}  # one that each has had, which tells its language
        self.commits = {commit.id: commit for commit in self._parse(run_git(root, "log", *LOG_OPTIONS))}
        self.main_line = list(self._follow_first_parents())
        self._merged_commits = self._assign_commits_to_merges()

        self._positions = {commit: position for position, commit in enumerate(self.main_line)}
        self._positions_by_path: defaultdict[str, list[int]] = defaultdict(list)
        for position, commit in enumerate(self.main_line):
            for path in commit.changes:
                self._positions_by_path[path].append(position)

    def find_last_change(self, path: str, before: Commit | None = None) -> Commit | None:
        """The latest commit of the main line that added, changed or deleted the file."""
        positions = self._positions_by_path.get(path, [])
        index = bisect_right(positions, self._positions[before]) if before else 0
        if index == len(positions):
            return None
        return self.main_line[positions[index]]

    def list_merged_commits(self, merge: Commit) -> list[Commit]:
        """What a merge brought into the main line, the latest first, without other merges."""
        return self._merged_commits.get(merge, [])

    def is_cut_off(self, commit: Commit) -> bool:
        """A shallow clone's oldest commit seems to have added every file."""
        return self.is_shallow and not commit.parents

    def _parse(self, output: str) -> Iterator[Commit]:
        changes: dict[str, FileChange] = {}
        tokens = iter(output.split("\0"))
        for token in tokens:
            token = token.lstrip("\n")
            if token.startswith(":"):
                self._add_change(changes, token.removeprefix(":"), path=next(tokens))
            elif token:
                parents, timestamp, name, email, subject = islice(tokens, len(HEADER_FIELDS) - 1)
                changes = {}
                yield Commit(
                    id=token,
                    parents=parents.split(),
                    committed_at=_parse_time(timestamp),
                    author_name=_clean(name),
                    author_email=_clean(email),
                    subject=_clean(subject),
                    changes=changes,
                )

    def _add_change(self, changes: dict[str, FileChange], line: str, path: str) -> None:
        old_mode, new_mode, old_blob, new_blob, _ = line.split()
        if new_mode == SUBMODULE_MODE:
            self.submodule_paths.add(path)
        elif is_page(path):
            old_blob = old_blob if old_mode in FILE_MODES else ""
            new_blob = new_blob if new_mode in FILE_MODES else ""
            if old_blob != new_blob:
                changes[path] = FileChange(old_blob, new_blob)
                self.paths_by_blob.setdefault(new_blob, path)
                self.paths_by_blob.setdefault(old_blob, path)

    def _follow_first_parents(self) -> Iterator[Commit]:
        commit = next(iter(self.commits.values()), None)
        while commit is not None:
            yield commit
            commit = self.commits.get(commit.parents[0]) if commit.parents else None

    def _assign_commits_to_merges(self) -> dict[Commit, list[Commit]]:
        order = {commit: position for position, commit in enumerate(self.commits.values())}
        seen = {commit.id for commit in self.main_line}

        merged_commits = {}
        for merge in reversed(self.main_line):
            found = []
            waiting = merge.parents[1:]
            while waiting:
                commit = self.commits.get(waiting.pop())
                if commit is not None and commit.id not in seen:
                    seen.add(commit.id)
                    waiting.extend(commit.parents)
                    found.append(commit)
            # A commit that is cut off cannot tell what it changed.
            authored = [commit for commit in found if not commit.is_merge and not self.is_cut_off(commit)]
            merged_commits[merge] = sorted(authored, key=order.__getitem__)
        return merged_commits


def _parse_time(timestamp: str) -> datetime | None:
    # Git prints no time for a commit whose date it cannot read, as some converted repositories have.
    if not timestamp:
        return None
    return datetime.fromtimestamp(min(int(timestamp), MAX_TIMESTAMP), UTC)


def _clean(text: str) -> str:
    return replace_undecodable(text[:MAX_TEXT_LENGTH])
