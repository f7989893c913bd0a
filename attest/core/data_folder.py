"""The folder in which an installation keeps its embedded database, its key and the address last served."""

import os
import secrets
import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from platformdirs import user_data_path

DEFAULT_ADDRESS = "http://127.0.0.1:8000"
WHICH_DATABASE = "Are ATTEST_DATA_DIR and ATTEST_DATABASE_URL those of the server?"


def location() -> Path:
    folder = os.environ.get("ATTEST_DATA_DIR") or user_data_path("attest")
    return Path(folder).expanduser().absolute()


def secret_key(folder: Path) -> str:
    """Returns the installation's secret key, which is made on first use."""
    path = folder / "secret-key"
    if not path.exists():
        _create_secret_key(path)
    return path.read_text().strip()


def address(folder: Path) -> str:
    """Returns where `attest serve` last listened, so that the links which other commands print lead there."""
    path = folder / "address"
    return path.read_text() if path.exists() else DEFAULT_ADDRESS


def has_address(folder: Path) -> bool:
    return (folder / "address").exists()


def remember_address(folder: Path, url: str) -> None:
    _create_folder(folder)
    (folder / "address").write_text(url)


def note_postgresql_in_use(folder: Path) -> None:
    """Leaves a note beside a SQLite database, by which a backup job without settings knows that it was left behind."""
    # A folder that cannot be written to is no reason to stop a process that does not need it.
    with suppress(OSError):
        if (folder / "attest.sqlite3").exists():
            (folder / "postgresql-used-at").write_text(datetime.now(UTC).isoformat())


def postgresql_used_at(folder: Path) -> datetime | None:
    try:
        return datetime.fromisoformat((folder / "postgresql-used-at").read_text())
    except (FileNotFoundError, ValueError):
        return None


def _create_secret_key(path: Path) -> None:
    """A hard link puts the key in place whole or not at all, so processes that start together agree on it."""
    _create_folder(path.parent)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as temporary_file:
        temporary_file.write(f"{secrets.token_urlsafe(48)}\n")
        temporary_file.flush()
        with suppress(FileExistsError):
            path.hardlink_to(temporary_file.name)


def _create_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
