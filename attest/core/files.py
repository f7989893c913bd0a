"""Writes a command's output so that a file is either whole or not there."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from django.db import connection

from attest.core.errors import Refused


@contextmanager
def open_output(path: Path | None) -> Iterator[IO[bytes]]:
    """Opens a file for writing, which only its owner may read.

    No path, or `-`, is standard output. A pipe or a device is written to as it is.
    """
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif path.exists() and not path.is_file():
        with path.open("wb") as stream:
            yield stream
    else:
        with _write_atomically(path.resolve()) as file:
            yield file


@contextmanager
def _write_atomically(path: Path) -> Iterator[IO[bytes]]:
    """Writes to a temporary file beside the path, which takes its place if the block succeeds."""
    if connection.vendor == "sqlite" and path == Path(connection.settings_dict["NAME"]).resolve():
        raise Refused(f"{path} is the database itself. Choose another file.")
    if not path.parent.is_dir():
        raise Refused(f"There is no folder {path.parent}.")

    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".attest-", suffix=".partial")
    temporary_path = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
