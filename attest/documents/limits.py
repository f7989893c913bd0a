"""What the register can hold. Needs no Django."""

import re

from attest.core.errors import Refused
from scoring.keys import MAX_KEY_LENGTH

MAX_DOCUMENTS = 2_000_000
MAX_COMMENT_LENGTH = 10_000
SURROGATE = re.compile("[\ud800-\udfff]")


def check_text(text: str, field: str, limit: int = MAX_KEY_LENGTH) -> str:
    """PostgreSQL stores no NUL and indexes no more than about 2,700 bytes, so the limit counts bytes."""
    if SURROGATE.search(text):
        raise Refused(f"{field} is not valid UTF-8.", field)
    if "\0" in text:
        raise Refused(f"{field} holds a NUL character.", field)
    if len(text.encode()) > limit:
        raise Refused(f"{field} is longer than the limit of {limit:,} bytes.", field)
    return text


def check_comment(comment: str) -> None:
    check_text(comment, "comment", MAX_COMMENT_LENGTH)
