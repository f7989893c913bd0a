"""Matches a path against many globs at once. RE2 takes linear time, whatever a repository's files hold."""

import re
from collections.abc import Iterable

import re2

from attest.core.errors import Refused

MAX_MEMORY = 256 * 1024 * 1024
# `**` as a whole part of the path, an escaped character, a class of characters, or one character.
TOKEN = re.compile(r"(?<![^/{,])\*\*+(?:/|$)|\\.|\[[!^]?[\w-]{1,100}\]|.", re.DOTALL)
BRACES = {"{": "(?:", ",": "|", "}": ")"}


class GlobSet:
    def __init__(self, globs: Iterable[str], *, ignore_case: bool = False, braces: bool = False) -> None:
        options = re2.Options()
        options.case_sensitive = not ignore_case
        options.log_errors = False
        options.max_mem = MAX_MEMORY

        self._set = re2.Set.FullMatchSet(options)
        for glob in globs:
            try:
                self._set.Add(_translate(glob, braces))
            except re2.error:
                raise Refused(f"{glob[:200]!r} is not a valid pattern.") from None
        try:
            self._set.Compile()
        except re2.error:
            raise Refused("There are too many patterns.") from None

    def match(self, path: str) -> list[int]:
        """The positions of the globs that match the whole path, in order."""
        return sorted(self._set.Match(path.encode(errors="replace")) or ())


def _translate(glob: str, braces: bool) -> str:
    parts = []
    depth = 0
    for token in TOKEN.findall(glob):
        if braces and (token == "{" or (depth and token in BRACES)):
            parts.append(BRACES[token])
            if token == "{":
                depth += 1
            elif token == "}":
                depth -= 1
        else:
            parts.append(_translate_token(token))
    return "".join(parts)


def _translate_token(token: str) -> str:
    if token.startswith("**"):
        return "(?:.*/)?" if token.endswith("/") else ".*"
    if token == "*":
        return "[^/]*"
    if token == "?":
        return "[^/]"
    if token.startswith("[") and len(token) > 1:
        return token.replace("[!", "[^")
    return str(re2.escape(token[-1]))
