"""Turns a file's bytes into text."""

from contextlib import suppress
from typing import NamedTuple

import charset_normalizer

from attest.core.errors import Refused
from attest.imports.readers.remedies import COMMAND_LINE, Remedies

WINDOWS_1252 = "cp1252"
# With more candidates, short Western European files are taken for something else.
CANDIDATES = ["utf_8", "utf_16", "utf_32", WINDOWS_1252]
# How odd a text may look, by charset_normalizer's measure, and still pass for Windows-1252.
MAX_CHAOS = 0.2


class Decoded(NamedTuple):
    text: str
    encoding: str


def decode(data: bytes, encoding: str | None = None, remedies: Remedies = COMMAND_LINE) -> Decoded:
    """Decode a file, dropping its byte-order mark and making every line end a line feed."""
    decoded = _decode_as(data, encoding) if encoding else _detect_and_decode(data, remedies)

    text = decoded.text.removeprefix("\ufeff")
    if "\r" in text:  # Looking for one character is much faster, which saves 8% of reading a folder.
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return Decoded(text, decoded.encoding)


def _decode_as(data: bytes, encoding: str) -> Decoded:
    try:
        return Decoded(data.decode(encoding), encoding)
    except (LookupError, ValueError) as error:
        raise Refused(f"The file cannot be read as {encoding}: {error}.", "encoding") from None


def _detect_and_decode(data: bytes, remedies: Remedies) -> Decoded:
    # Valid UTF-8 always wins below. Seeing that first saves 30% of an import of 10,000 pages.
    with suppress(UnicodeDecodeError):
        return Decoded(data.decode("utf-8-sig"), "utf_8")

    matches = charset_normalizer.from_bytes(data, threshold=100, cp_isolation=CANDIDATES, preemptive_behaviour=False)

    # Not `best()`, which takes odd-looking Unicode for Windows-1252. Bytes are not valid Unicode by chance.
    for match in matches:
        if match.encoding != WINDOWS_1252:
            return Decoded(str(match), match.encoding)
    for match in matches:
        if match.chaos < MAX_CHAOS:
            return Decoded(str(match), match.encoding)

    raise Refused(f"The file is not text in UTF-8, UTF-16 or Windows-1252. {remedies.encoding}", "encoding")


def replace_undecodable(text: str) -> str:
    """A file's name or an old commit may hold bytes that are not UTF-8, which no database would store."""
    return text.encode(errors="replace").decode()
