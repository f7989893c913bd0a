"""Walks and counts the lines of a text that may be too large to copy."""

import io
import re
from collections.abc import Iterator
from itertools import chain

from attest.core.errors import TooLarge
from attest.documents.limits import MAX_DOCUMENTS

CHUNK_LENGTH = 1024 * 1024
# The start of a line that holds more than separators.
FILLED_LINE = re.compile(r"\n(?=[,;|\t ]*+[^\n])")


def iter_lines(text: str) -> Iterator[str]:
    """Yield each line with its line end."""
    # One StringIO for the whole text would take four bytes for each character.
    return chain.from_iterable(io.StringIO(chunk) for chunk in _iter_chunks(text))


def check_row_count(name: str, text: str, *, header_rows: int, has_quoting: bool) -> None:
    """Refuse a text with too many rows. They are counted without being parsed, so that the refusal is quick."""
    limit = MAX_DOCUMENTS + header_rows
    if text.count("\n") < limit:
        return

    chunks = _iter_chunks(text)
    if has_quoting:
        chunks = _mask_quoted_text(chunks)

    count = 0
    for chunk in chunks:
        count += len(FILLED_LINE.findall("\n" + chunk))
        if count > limit:
            raise TooLarge(f"{name} has more rows than the limit of {MAX_DOCUMENTS:,} documents.")


def _iter_chunks(text: str) -> Iterator[str]:
    """Yield whole lines, about a megabyte at a time."""
    start = 0
    while start < len(text):
        line_end = text.find("\n", start + CHUNK_LENGTH)
        end = len(text) if line_end == -1 else line_end + 1
        yield text[start:end]
        start = end


def _mask_quoted_text(chunks: Iterator[str]) -> Iterator[str]:
    """Put one letter in place of each quoted text, as a line break within quotation marks starts no row."""
    starts_in_quotes = False
    for chunk in chunks:
        parts = chunk.split('"')
        unquoted_parts = parts[1::2] if starts_in_quotes else parts[::2]
        yield "x".join(unquoted_parts)

        quotation_marks = len(parts) - 1
        if quotation_marks % 2 == 1:
            starts_in_quotes = not starts_in_quotes
