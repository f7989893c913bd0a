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
def whole_file(path: Path | None) -> Iterator[IO[bytes]]:
    """Only its owner may read it. No path, or `-`, is standard output; a pipe or a device is written to as it is."""
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif path.exists() and not path.is_file():
        with path.open("wb") as stream:
            yield stream
    else:
        path = path.resolve()
        if path == Path(connection.settings_dict["NAME"]).resolve() and connection.vendor == "sqlite":
            raise Refused(f"{path} is the database itself. Choose another file.")
        if not path.parent.is_dir():
            raise Refused(f"There is no folder {path.parent}.")
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".attest-", suffix=".partial")
        try:
            with os.fdopen(descriptor, "wb") as file:
                yield file
                file.flush()
                os.fsync(descriptor)
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)
