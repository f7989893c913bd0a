"""Runs Git in a checkout."""

import os
import subprocess
from pathlib import Path

FILE_MODES = ("100644", "100755")
SUBMODULE_MODE = "160000"
MAX_MESSAGE_LENGTH = 1_000


def run_git(folder: Path, *arguments: str) -> str:
    """Return what Git prints. Raises `OSError` if it is not installed, and `CalledProcessError` if it fails."""
    result = subprocess.run(["git", *arguments], cwd=folder, env=_build_environment(), capture_output=True, check=True)
    return os.fsdecode(result.stdout)


def is_shallow_clone(folder: Path) -> bool:
    return run_git(folder, "rev-parse", "--is-shallow-repository").strip() == "true"


def quote_git(error: subprocess.CalledProcessError) -> str:
    """Return Git's own explanation, on one line."""
    message = error.stderr.decode(errors="replace").removeprefix("fatal: ")
    return " ".join(message.split())[:MAX_MESSAGE_LENGTH]


class BlobReader:
    """Reads any number of files from a repository's history through one process, which starts with the first."""

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self.folder = folder
        self.max_bytes = max_bytes
        self.process: subprocess.Popen[bytes] | None = None

    def read(self, blob: str) -> bytes | None:
        """Return None if the repository lacks the blob, as a partial clone may, or if it is too large."""
        if self.process is None:
            self.process = self._start()
        assert self.process.stdin
        assert self.process.stdout

        self.process.stdin.write(f"{blob}\n".encode())
        self.process.stdin.flush()
        size = self.process.stdout.readline().rpartition(b" ")[2].strip()
        if not size.isdigit() or int(size) > self.max_bytes:
            # Git has either given up or is about to print what we do not want, so the next blob gets a new process.
            self.close()
            return None

        data = self.process.stdout.read(int(size))
        self.process.stdout.readline()
        return data

    def close(self) -> None:
        if self.process is not None:
            with self.process:
                self.process.kill()
            self.process = None

    def _start(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            ["git", "cat-file", "--batch"],
            cwd=self.folder,
            env=_build_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )


def _build_environment() -> dict[str, str]:
    # Inside a Git hook, these would point at another repository than ours.
    environment = os.environ.copy()
    for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"):
        environment.pop(name, None)
    return environment
