"""Turns a file's bytes into text."""

import charset_normalizer

from attest.core.errors import Refused

# With more candidates, short Western European files are taken for something else.
USUAL = ["utf_8", "utf_16", "utf_32", "cp1252"]
MOST_CHAOS = 0.2


def decoded(data: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text, with plain line ends, and the encoding that it was in."""
    if encoding:
        try:
            text = data.decode(encoding)
        except (LookupError, ValueError) as error:
            raise Refused(f"The file cannot be read as {encoding}: {error}.", "encoding") from None
    elif match := _likeliest(data):
        text, encoding = str(match), match.encoding
    else:
        raise Refused("The file is not text in UTF-8, UTF-16 or Windows-1252. Name its --encoding.", "encoding")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), encoding


def _likeliest(data: bytes) -> charset_normalizer.CharsetMatch | None:
    """Bytes are not valid Unicode by chance, however odd the text looks; almost any are valid Windows-1252."""
    matches = charset_normalizer.from_bytes(data, threshold=100, cp_isolation=USUAL, preemptive_behaviour=False)
    likely = [match for match in matches if match.encoding != "cp1252" or match.chaos < MOST_CHAOS]
    return min(likely, key=lambda match: match.encoding == "cp1252", default=None)
