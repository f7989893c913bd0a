"""Finds when each file of a checkout last changed and what it was called before, in one pass over the log."""

import os
import subprocess
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

# Each commit prints this mark, its time and its parents. A status and one or two paths follow for each file.
COMMIT_MARK = "\x01"
LOG_OPTIONS = ("-z", "--format=%x01%ct %P", "--name-status", "--find-renames", "--relative", "--no-show-signature")
# A commit may claim a time that `datetime` cannot hold.
MAX_TIMESTAMP = 2**37


class History(Struct, frozen=True):
    """Both are keyed by a file's present path within the folder."""

    changed_at: dict[str, datetime] = {}
    former_paths: dict[str, list[str]] = {}  # the latest first


class FileChange(Struct, frozen=True):
    committed_at: datetime | None
    status: str  # Git's letter: A, C, D, M, R or T
    old_path: str
    new_path: str


def read_history(folder: Path) -> History:
    """Return the folder's history. It is empty unless Git is installed and will read a repository there."""
    try:
        is_shallow = _run_git(folder, "rev-parse", "--is-shallow-repository").strip() == "true"
        log = _run_git(folder, "log", *LOG_OPTIONS, "--", ".")
    except (OSError, subprocess.CalledProcessError):
        return History()

    history = History()
    # The log goes back in time. This maps a path of that time to the file's present path, or to None if it has none.
    present_paths: dict[str, str | None] = {}
    for change in _parse_log(log, is_shallow):
        path = present_paths.get(change.new_path, change.new_path)
        if path and change.committed_at and change.status != "D":
            history.changed_at.setdefault(path, change.committed_at)

        if change.status == "R":
            present_paths[change.new_path] = None
            present_paths[change.old_path] = path
            if path:
                history.former_paths.setdefault(path, []).append(change.old_path)
    return history


def _parse_log(log: str, is_shallow: bool) -> Iterator[FileChange]:
    committed_at = None
    tokens = iter(log.split("\0"))
    for token in tokens:
        token = token.strip("\n")
        if token.startswith(COMMIT_MARK):
            committed_at = _parse_commit_time(token.removeprefix(COMMIT_MARK), is_shallow)
        elif token:
            status = token[0]
            old_path = next(tokens)
            new_path = next(tokens) if status in ("R", "C") else old_path
            yield FileChange(committed_at, status, old_path, new_path)


def _parse_commit_time(line: str, is_shallow: bool) -> datetime | None:
    timestamp, _, parents = line.partition(" ")
    # Git prints no time for a commit whose date it cannot read, as some converted repositories have.
    if not timestamp:
        return None
    # A shallow clone's oldest commit seems to have added every file.
    if is_shallow and not parents:
        return None
    return datetime.fromtimestamp(min(int(timestamp), MAX_TIMESTAMP), UTC)


def _run_git(folder: Path, *arguments: str) -> str:
    # Inside a Git hook, these would point at another folder than ours.
    env = os.environ.copy()
    env.pop("GIT_DIR", None)
    env.pop("GIT_WORK_TREE", None)

    result = subprocess.run(["git", *arguments], cwd=folder, env=env, capture_output=True, check=True)
    return os.fsdecode(result.stdout)
