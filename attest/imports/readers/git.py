"""When each file of a checkout last changed and what it was called before, from one pass over the log."""

import os
import subprocess
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

LOG = ("log", "-z", "--format=%x01%ct %P", "--name-status", "--find-renames", "--relative", "--no-show-signature")


class History(NamedTuple):
    """By path within the folder. Former paths are listed from the latest back."""

    changed_at: dict[str, datetime]
    former_paths: dict[str, list[str]]


def history(folder: Path) -> History | None:
    """None unless Git is installed and the folder is in a repository that it will read."""
    try:
        shallow = _git(folder, "rev-parse", "--is-shallow-repository").strip() == "true"
        log = _git(folder, *LOG, "--", ".")
    except (OSError, subprocess.CalledProcessError):
        return None
    found = History({}, defaultdict(list))
    # Going back in time: the present path of the file that then had each path, or "" if it has none.
    present: dict[str, str] = {}
    words, at = iter(log.split("\0")), None
    for word in filter(None, (word.strip("\n") for word in words)):
        if word.startswith("\1"):
            time, *parents = word[1:].split()
            # A shallow clone's oldest commit seems to have added every file.
            at = datetime.fromtimestamp(min(int(time or 0), 2**37), UTC) if parents or not shallow else None
            continue
        before = next(words)
        after = next(words) if word.startswith(("R", "C")) else before
        path = present.get(after, after)
        if at and path and word != "D":
            found.changed_at.setdefault(path, at)
        if word.startswith("R"):
            found.former_paths[path].append(before)
            present[after], present[before] = "", path
    return found


def _git(folder: Path, *arguments: str) -> str:
    # Inside a Git hook, these would point at another folder than ours.
    env = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    done = subprocess.run(["git", *arguments], cwd=folder, env=env, capture_output=True, check=True)
    return os.fsdecode(done.stdout)
