"""The folder in which an installation keeps its embedded database, its key and the address last served."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path


def location() -> Path:
    return Path(os.environ.get("ATTEST_DATA_DIR") or user_data_path("attest")).expanduser().absolute()


def secret_key(folder: Path) -> str:
    """Made once. A hard link puts it in place whole, so processes that start together agree on it."""
    path = folder / "secret-key"
    if not path.exists():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            print(secrets.token_urlsafe(48), file=draft, flush=True)
            path.hardlink_to(draft.name)
    return path.read_text().strip()


def address(folder: Path) -> str:
    """Where `attest serve` last listened, so that the links which other commands print lead there."""
    path = folder / "address"
    return path.read_text() if path.exists() else "http://127.0.0.1:8000"


def remember_address(folder: Path, url: str) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / "address").write_text(url)
