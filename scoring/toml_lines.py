"""Finds places in TOML text, which `tomllib` does not keep. It serves error messages only, and reads no values."""

import re
import tomllib
from collections import Counter, deque
from collections.abc import Iterator
from typing import NamedTuple

from scoring.errors import InvalidPolicy, Refused

TOKEN = re.compile(
    r"""
    \#[^\n]*                                      # a comment
    | "{3} (?:\\.|[^\\])*? "{3,5}                 # text of several lines
    | '{3} .*? '{3,5}
    | "{3} | '{3}                                 # its opening quotes, if it never ends
    | " (?:\\[^\n]|[^"\\\n])* "                   # text of one line
    | ' [^'\n]* '
    | [\w+:-]+                                    # a word or a number, up to a dot
    | [^ \t\r]
    """,
    re.VERBOSE | re.DOTALL,
)
QUOTES = ('"', "'", '"""', "'''")


class Token(NamedTuple):
    text: str
    line: int


class Place(NamedTuple):
    key: str
    line: int


def locate_refusal(error: Refused, text: str, hint: str = "") -> InvalidPolicy:
    """Puts the line and the key in front of a refusal of one of the text's keys."""
    key = error.field or "policy"
    name = re.sub(r"\[\d+\]", "", key)  # the line tells which item of a list it is
    if not name.isprintable():
        name = repr(name)

    message = str(error) if str(error).endswith((".", "?")) else f"{error}."
    return InvalidPolicy(f"{name}: {message}{hint}", key, _find_key(text, key))


def _find_key(text: str, key: str) -> int | None:
    """Returns the line of a key such as `rules[0].space` in valid TOML. If it is not written, that of its table."""
    while key:
        for place in _list_places(text):
            if place.key == key or place.key.startswith((f"{key}.", f"{key}[")):
                return place.line
        key = key[: max(key.rfind("."), key.rfind("["), 0)]
    return None


def find_unclosed_quote(text: str) -> Token | None:
    return next((token for token in _tokenise(text) if token.text in QUOTES), None)


def find_unclosed_list(text: str) -> Token | None:
    """Returns the first `[` that nothing closes."""
    opened = []
    for token in _tokenise(text):
        if token.text == "[":
            opened.append(token)
        elif token.text == "]" and opened:
            opened.pop()
    return opened[0] if opened else None


def join_keys(parent: str, child: str) -> str:
    return f"{parent}.{child}" if parent else child


def _tokenise(text: str) -> Iterator[Token]:
    """Stops at a quote that is not closed, as what follows could be text or not."""
    line = 1
    for match in TOKEN.finditer(text):
        if not match[0].startswith("#"):
            yield Token(match[0], line)
        if match[0] in QUOTES:
            return
        line += match[0].count("\n")


def _list_places(text: str) -> Iterator[Place]:
    """Yields each table, key and item of a list, in the order in which they are written."""
    tokens = deque(_tokenise(text + "\n"))
    repeats = Counter[str]()
    table = ""

    while tokens:
        first = tokens[0]
        if first.text in ("\n", "]"):
            tokens.popleft()
        elif first.text == "[":
            tokens.popleft()
            is_repeated = tokens[0].text == "["
            table = _take_key(tokens, until="]")
            if is_repeated:
                repeats[table] += 1
                table += f"[{repeats[table] - 1}]"
            yield Place(table, first.line)
        else:
            key = join_keys(table, _take_key(tokens, until="="))
            yield from _take_value(tokens, key)


def _take_key(tokens: deque[Token], until: str) -> str:
    names = []
    while (name := tokens.popleft().text) != until:
        if name.startswith(QUOTES):
            names.append(tomllib.loads(f"name = {name}")["name"])
        elif name not in (".", "["):
            names.append(name)
    return ".".join(names)


def _take_value(tokens: deque[Token], key: str) -> Iterator[Place]:
    first = tokens.popleft()
    yield Place(key, first.line)

    if first.text not in ("[", "{"):
        while tokens[0].text not in ("\n", ",", "]", "}"):
            tokens.popleft()
        return

    position = 0
    while tokens[0].text not in ("]", "}"):
        if tokens[0].text in ("\n", ","):
            tokens.popleft()
        elif first.text == "[":
            yield from _take_value(tokens, f"{key}[{position}]")
            position += 1
        else:
            yield from _take_value(tokens, join_keys(key, _take_key(tokens, until="=")))
    tokens.popleft()
