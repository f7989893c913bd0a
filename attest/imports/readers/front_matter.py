"""Splits a page into its front matter and its body. YAML values stay the text that was typed."""

import re
import tomllib
from typing import Any, NamedTuple

import yaml

from attest.core.errors import Refused
from attest.imports.readers.values import Cell, cell_of

MAX_BYTES = 256 * 1024
MAX_DEPTH = 32
OPENING = re.compile(r"\s*^(---|\+\+\+)[ \t]*\n", re.MULTILINE)
CLOSING = {"---": re.compile(r"^(?:---|\.\.\.)[ \t]*$", re.M), "+++": re.compile(r"^\+\+\+[ \t]*$", re.M)}
# To YAML, a bare `@ada` is an error and a bare `#platform` is a comment.
BARE_HANDLE = re.compile(r"^(owner\w*:[ \t]+)([@#][\w/.-]+(?:,? [@#][\w/.-]+)*)[ \t]*$", re.MULTILINE | re.IGNORECASE)
# The TOML parser takes quadratic time over a long dotted key.
DEEP_KEY = re.compile(rf"""(?:\.[ \t]*(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*){{{MAX_DEPTH}}}""")
Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class Key(NamedTuple):
    name: str
    value: Cell
    line: int


class Invalid(Refused):
    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line


def split(text: str) -> tuple[list[Key], str]:
    """The top-level keys in the order written, and the body."""
    if not (opening := OPENING.match(text)):
        return [], text
    if not (closing := CLOSING[opening[1]].search(text, opening.end())):
        if not re.match(r"[\w.-]+ ?[:=] ", text[opening.end() : opening.end() + 100]):
            return [], text
        raise Invalid(f"The front matter has no closing {opening[1]} line.")
    matter, first_line = text[opening.end() : closing.start()], text.count("\n", 0, opening.end()) + 1
    if len(matter.encode()) > MAX_BYTES:
        raise _too_large()
    return (_yaml if opening[1] == "---" else _toml)(matter, first_line), text[closing.end() :]


def _yaml(matter: str, first_line: int) -> list[Key]:
    matter = BARE_HANDLE.sub(r'\1"\2"', matter.replace(":\xa0", ": "))
    try:
        _check_expansion(matter)
        root = yaml.compose(matter, Loader)
    except yaml.YAMLError as error:
        if "nesting depth" in str(error):
            raise _too_large() from None
        mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
        line = min(mark.line, matter.count("\n") - 1) if mark else 0
        reason = getattr(error, "problem", None) or getattr(error, "reason", "it cannot be parsed")
        typed = matter.split("\n")[line][:80]
        hint = "It looks like a template that has not been filled in." if re.search(r"\{.*\|", typed) else f"({reason})"
        raise Invalid(f"The front matter is not valid YAML at {typed!r}. {hint}", first_line + line) from None
    if not isinstance(root, yaml.MappingNode):
        if root and re.match(r"[\w.-]+:", matter):
            raise Invalid("The front matter has no keys. Each colon needs a space after it.", first_line)
        return []
    merged = [pair for key, node in root.value if key.value == "<<" and node.id == "mapping" for pair in node.value]
    pairs = [(key, node) for key, node in [*merged, *root.value] if key.id == "scalar"]
    return [Key(key.value, _cell(key.value, node, matter), first_line + key.start_mark.line) for key, node in pairs]


def _cell(name: str, node: Any, matter: str) -> Cell:
    if node.id == "scalar":
        return "" if not node.style and node.value in ("~", "null") and name != "title" else str(node.value).strip()
    typed = matter[node.start_mark.index : node.end_mark.index].strip()
    if name == "title":
        return typed
    # To YAML, `{accepted}` is a mapping with no values.
    return cell_of(_plain(node)) or (typed if node.id == "mapping" else "")


def _plain(node: Any) -> object:
    if node.id == "mapping":
        return {key.value: _plain(value) for key, value in node.value if key.id == "scalar"}
    return [_plain(item) for item in node.value] if node.id == "sequence" else node.value


def _check_expansion(matter: str) -> None:
    """Counts what the front matter would be with its aliases written out, without building it."""
    anchors: dict[str | None, tuple[int, int]] = {}
    opened: list[tuple[str | None, int]] = []
    size, deepest = 0, [0]
    for event in yaml.parse(matter, Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            size, deepest = size + 1, [*deepest, len(opened)]
            anchors[event.anchor] = 0, MAX_DEPTH  # within itself, it is endless
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, start), reached = opened.pop(), deepest.pop()
            anchors[anchor], deepest[-1] = (size - start, reached - len(opened)), max(deepest[-1], reached)
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = len(event.value) or 1, 0
            size += anchors[event.anchor][0]
        elif isinstance(event, yaml.AliasEvent):
            length, depth = anchors.get(event.anchor, (0, 0))
            size, deepest[-1] = size + length, max(deepest[-1], len(opened) + depth)
        if size > MAX_BYTES or deepest[-1] > MAX_DEPTH:
            raise _too_large()


def _toml(matter: str, first_line: int) -> list[Key]:
    try:
        if DEEP_KEY.search(matter) or _depth(table := tomllib.loads(matter)) > MAX_DEPTH:
            raise RecursionError
    except RecursionError:
        raise _too_large() from None
    except ValueError as error:
        line = int(match[1]) - 1 if (match := re.search(r"at line (\d+)", str(error))) else 0
        raise Invalid(
            f"The front matter is not valid TOML: {str(error).split(' (at')[0]}.", first_line + line
        ) from None
    # Hugo and Zola keep an author's own keys in a table.
    for name, prefix in (("params", ""), ("extra", ""), ("ms", "ms.")):
        if isinstance(table.get(name), dict):
            table = {prefix + key: value for key, value in table[name].items()} | table
    lines = {line.partition("=")[0].strip(' "'): number for number, line in enumerate(matter.split("\n"), first_line)}
    return [Key(name, cell_of(value), lines.get(name, first_line)) for name, value in table.items()]


def _depth(value: object) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def _too_large() -> Invalid:
    return Invalid(f"Front matter may be {MAX_BYTES >> 10} KiB long and {MAX_DEPTH} levels deep, aliases included.")
