"""Follows a file back through a repository's history, across renames and merges."""

from collections.abc import Iterator
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from msgspec import Struct

from attest.imports.readers.config import Config
from attest.imports.readers.history.contents import Contents
from attest.imports.readers.history.log import Commit, Log
from attest.imports.readers.history.remotes import Remote, WebLinks, read_remote
from attest.imports.readers.history.renames import Rename, RenameFinder

IGNORED_COMMITS_FILE = ".git-blame-ignore-revs"


class Step(Struct, frozen=True, gc=False):
    """What one commit did to one file."""

    commit: Commit
    path: str
    blob: str
    old_path: str = ""  # both are empty if the file starts here
    old_blob: str = ""
    keeps_identity: bool = True  # false if it makes another document out of the old file


class Repository:
    """Paths are from the repository's root."""

    def __init__(self, root: Path, encoding: str | None, config: Config) -> None:
        self.root = root
        self.log = Log(root)
        self.contents = Contents(root, self.log.paths_by_blob, encoding, config)
        self.ignored_commits = _read_ignored_commits(root / IGNORED_COMMITS_FILE)
        self._renames: dict[Commit, dict[str, Rename]] = {}
        self._moved_away: dict[Commit, set[str]] = {}

    def close(self) -> None:
        self.contents.blobs.close()

    @cached_property
    def stamp(self) -> str:
        """Changes with what, beside its commits, decides how the history is read."""
        oldest = self.log.main_line[-1].id if self.log.is_shallow else ""
        return sha256(" ".join([oldest, *sorted(self.ignored_commits)]).encode()).hexdigest()[:6]

    @cached_property
    def remote(self) -> Remote | None:
        return read_remote(self.root)

    @cached_property
    def web_links(self) -> WebLinks | None:
        return WebLinks(self.root, self.remote) if self.remote else None

    def trace(self, path: str) -> Iterator[Step]:
        """The file's steps on the main line, from the latest back to where it starts."""
        commit = self.log.find_last_change(path)
        while commit is not None and commit.changes[path].new_blob:
            step = self._build_step(commit, path)
            if not step.old_blob:
                deletion = self._find_undone_deletion(step)
                if deletion is None:
                    yield step
                    return
                step = Step(commit, path, step.blob, path, deletion.changes[path].old_blob)
                commit = deletion

            yield step
            path = step.old_path
            commit = self.log.find_last_change(path, before=commit)

    def trace_path(self, path: str) -> Iterator[Step]:
        """The steps of every file that has been at this path, the latest first."""
        commit = self.log.find_last_change(path)
        while commit is not None:
            if commit.changes[path].new_blob:
                yield self._build_step(commit, path)
            commit = self.log.find_last_change(path, before=commit)

    def list_edits(self, step: Step) -> list[Step]:
        """The commits in which people made a step of the main line, the latest first. A merge may have none."""
        if not step.commit.is_merge:
            return [step]

        edits = []
        path = step.path
        for commit in self.log.list_merged_commits(step.commit):
            change = commit.changes.get(path)
            if change and change.new_blob:
                edit = self._build_step(commit, path)
                edits.append(edit)
                path = edit.old_path
        return edits

    def list_steps_of(self, commit: Commit) -> Iterator[Step]:
        for path, change in commit.changes.items():
            if change.new_blob:
                yield self._build_step(commit, path)

    def _build_step(self, commit: Commit, path: str) -> Step:
        change = commit.changes[path]
        rename = self._get_renames(commit).get(path)
        if rename is not None:
            old_blob = commit.changes[rename.old_path].old_blob
            return Step(commit, path, change.new_blob, rename.old_path, old_blob, rename.keeps_identity)
        if not change.old_blob or self._is_moved_away(commit, path):
            return Step(commit, path, change.new_blob)
        return Step(commit, path, change.new_blob, path, change.old_blob)

    def _find_undone_deletion(self, step: Step) -> Commit | None:
        """The commit that deleted the file which this step brings back."""
        commit = self.log.find_last_change(step.path, before=step.commit)
        if commit is None or commit.changes[step.path].new_blob:
            return None
        if self._is_moved_away(commit, step.path):
            return None
        if self.contents.differ(commit.changes[step.path].old_blob, step.blob):
            return None
        return commit

    def _is_moved_away(self, commit: Commit, path: str) -> bool:
        if commit not in self._moved_away:
            self._moved_away[commit] = {rename.old_path for rename in self._get_renames(commit).values()}
        return path in self._moved_away[commit]

    def _get_renames(self, commit: Commit) -> dict[str, Rename]:
        """By their new paths."""
        if commit not in self._renames:
            renames = {}
            if any(not change.old_blob for change in commit.changes.values()):
                known = self._collect_merged_renames(commit)
                renames = RenameFinder(commit.changes, self.contents, known).find()
            self._renames[commit] = renames
        return self._renames[commit]

    def _collect_merged_renames(self, merge: Commit) -> dict[str, Rename]:
        """A branch may move a file in one commit and rewrite it in the next, which the merge alone does not show."""
        origins: dict[str, Rename] = {}
        for commit in reversed(self.log.list_merged_commits(merge)):
            moved = {}
            for new_path, rename in self._get_renames(commit).items():
                first = origins.pop(rename.old_path, rename)
                moved[new_path] = Rename(first.old_path, first.keeps_identity and rename.keeps_identity)
            for path, change in commit.changes.items():
                if not change.new_blob:
                    origins.pop(path, None)
            origins.update(moved)

        arrived = {path for path, change in merge.changes.items() if change.new_blob}
        existed = {path for path, change in merge.changes.items() if change.old_blob}
        return {
            new_path: rename
            for new_path, rename in origins.items()
            if new_path != rename.old_path and new_path in arrived and rename.old_path in existed
        }


def _read_ignored_commits(file: Path) -> set[str]:
    if not file.is_file() or file.is_symlink():
        return set()
    lines = file.read_text("utf-8-sig", errors="replace").splitlines()
    return {line.partition("#")[0].strip().lower() for line in lines} - {""}
