"""Reads a file of settings, which must lie within the repository."""

import os
from pathlib import Path

from attest.core.errors import Refused
from attest.imports.readers.decoding import decode

MAX_BYTES = 3 * 1024 * 1024  # as GitHub allows for CODEOWNERS


class InvalidSettings(Refused):
    def __init__(self, message: str, file: Path, line: int = 0) -> None:
        super().__init__(message)
        self.file = file
        self.line = line


def read_text(file: Path, root: Path) -> str:
    real_file = Path(os.path.realpath(file))
    if not real_file.is_relative_to(root):
        raise InvalidSettings("The file lies outside the repository, so it was not read.", file)

    try:
        if not real_file.is_file():
            raise Refused("There is no such file.")
        if real_file.stat().st_size > MAX_BYTES:
            raise Refused(f"The file may be at most {MAX_BYTES >> 20} MiB long.")
        return decode(real_file.read_bytes()).text
    except OSError as error:
        raise InvalidSettings(f"The file cannot be read: {error.strerror}.", file) from None
    except Refused as error:
        message = "The file must be saved as UTF-8." if error.field == "encoding" else str(error)
        raise InvalidSettings(message, file) from None
