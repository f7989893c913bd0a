"""Patterns from a policy. RE2 matches in linear time, so none can hang a server."""

from functools import lru_cache
from typing import Protocol

import re2

OPTIONS = re2.Options()
OPTIONS.case_sensitive = False
OPTIONS.log_errors = False
OPTIONS.never_capture = True
# Time is linear in the compiled pattern's size as well as in the text's.
MAX_PROGRAM_SIZE = 5_000


class Pattern(Protocol):
    """What is used of RE2's compiled patterns, which come without types."""

    programsize: int

    def search(self, text: str) -> object | None: ...


@lru_cache(maxsize=2048)
def compile_pattern(pattern: str) -> Pattern:
    """Compiles a pattern that ignores letter case. Raises ValueError for one that is not valid, or too large."""
    try:
        compiled: Pattern = re2.compile(pattern, OPTIONS)
    except re2.error as error:
        detail = error.args[0].decode(errors="replace")
        raise ValueError(f"{pattern!r} is not an RE2 pattern: {detail}") from None

    if compiled.programsize > MAX_PROGRAM_SIZE:
        raise ValueError(f"{pattern[:200]!r} is too large a pattern. Lower its repeat counts, or split it")
    return compiled
