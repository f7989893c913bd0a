"""Splits a page into its YAML or TOML front matter and its body. YAML values stay the text that was typed."""

import re
import tomllib
from contextlib import suppress
from typing import Any

import yaml
from msgspec import Struct

from attest.core.errors import Refused
from attest.imports.readers.cells import Cell, to_cell
from attest.imports.readers.pages.keys import Key
from attest.imports.readers.pages.yaml_limits import Loader, is_within_limits

MAX_BYTES = 256 * 1024
MAX_DEPTH = 32
TOO_LARGE = f"Front matter may be {MAX_BYTES >> 10} KiB long and {MAX_DEPTH} levels deep, aliases included."

YAML_FENCE = "---"
TOML_FENCE = "+++"
OPENING_FENCE = re.compile(r"\s*^(?P<fence>---|\+\+\+)[ \t]*\n", re.MULTILINE)
CLOSING_FENCES = {
    YAML_FENCE: re.compile(r"^(?:---|\.\.\.)[ \t]*$", re.MULTILINE),
    TOML_FENCE: re.compile(r"^\+\+\+[ \t]*$", re.MULTILINE),
}
KEY_AND_VALUE = re.compile(r"[\w.-]+ ?[:=] ")
KEY_AND_COLON = re.compile(r"[\w.-]+:")
TEMPLATE_CHOICES = re.compile(r"\{.*\|")
# To YAML, a bare `@ada` is an error and a bare `#platform` is a comment.
BARE_HANDLE = re.compile(r"^(owner\w*:[ \t]+)([@#][\w/.-]+(?:,? [@#][\w/.-]+)*)[ \t]*$", re.MULTILINE | re.IGNORECASE)

# The TOML parser takes quadratic time over a long dotted key.
DEEP_TOML_KEY = re.compile(rf"""(?:\.[ \t]*(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*){{{MAX_DEPTH}}}""")
# Mappings whose keys count as top-level keys. Hugo and Zola keep an author's keys in one.
FLATTENED = ("params", "extra", "freshness")

UNFENCED = re.compile(r"(?P<matter>[a-z]\w*:.*\n(?:(?: |- ).*\n)*+(?:[a-z]\w*:.*\n(?:(?: |- ).*\n)*+)++)---[ \t]*\n")
YAML_ENTRY_START = re.compile(r"(?<=\n)(?=[^\s#\]}-])")
MERGE_CONFLICT = re.compile(r"^<{7}", re.MULTILINE)
MAX_BAD_ENTRIES = 10


class InvalidFrontMatter(Refused):
    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line


class BadEntry(Struct, frozen=True):
    """An entry that is invalid on its own, and was left out."""

    key_name: str
    message: str
    line: int


class FrontMatter(Struct, frozen=True):
    keys: list[Key]  # in the order written; one within a mapping is named like `review.date`
    body: str
    bad_entries: list[BadEntry] = []
    unfenced_length: int = 0  # of front matter with no opening fence, which a page's version takes for its body


def split_front_matter(text: str) -> FrontMatter:
    opening = OPENING_FENCE.match(text)
    if not opening:
        return read_unfenced(text)

    fence = opening["fence"]
    start = opening.end()
    closing = CLOSING_FENCES[fence].search(text, start)
    if not closing:
        if KEY_AND_VALUE.match(text[start : start + 100]):
            raise InvalidFrontMatter(f"The front matter has no closing {fence} line.")
        # The page merely starts with a horizontal rule.
        return FrontMatter(keys=[], body=text)

    matter = text[start : closing.start()]
    if len(matter.encode()) > MAX_BYTES:
        raise InvalidFrontMatter(TOO_LARGE)

    first_line = text.count("\n", 0, start) + 1
    body = text[closing.end() :]
    parse = _parse_yaml if fence == YAML_FENCE else _parse_toml
    try:
        return FrontMatter(parse(matter, first_line), body)
    except InvalidFrontMatter as error:
        if str(error) == TOO_LARGE or MERGE_CONFLICT.search(matter):
            raise
        remove_bad_entries = _remove_bad_yaml if fence == YAML_FENCE else _remove_bad_toml
        rest, bad_entries = remove_bad_entries(matter, first_line)
        if not bad_entries:
            raise
        return FrontMatter(parse(rest, first_line), body, bad_entries)


def read_unfenced(text: str) -> FrontMatter:
    """Some tools write only the closing fence. One line above such a fence is a heading."""
    match = UNFENCED.match(text)
    if match and len(match[0]) <= MAX_BYTES:
        with suppress(InvalidFrontMatter):
            return FrontMatter(_parse_yaml(match["matter"], first_line=1), text, unfenced_length=match.end())
    return FrontMatter(keys=[], body=text)


def find_body(text: str) -> str:
    """Return the body that `split_front_matter` gives, without reading the front matter, which may be invalid."""
    opening = OPENING_FENCE.match(text)
    closing = CLOSING_FENCES[opening["fence"]].search(text, opening.end()) if opening else None
    return text[closing.end() :] if closing else text


def _mend_yaml(matter: str) -> str:
    matter = matter.replace(":\N{NO-BREAK SPACE}", ": ")
    return BARE_HANDLE.sub(r'\1"\2"', matter)


def _remove_bad_yaml(matter: str, first_line: int) -> tuple[str, list[BadEntry]]:
    """Put empty lines in the place of each top-level entry that is invalid on its own."""
    entries = []
    bad_entries = []
    line = first_line
    for entry in YAML_ENTRY_START.split(_mend_yaml(matter)):
        fault = _check_yaml_entry(entry, line)
        line += entry.count("\n")
        entries.append("\n" * entry.count("\n") if fault else entry)
        if fault:
            bad_entries.append(BadEntry(entry.partition(":")[0], str(fault), fault.line))
        if len(bad_entries) > MAX_BAD_ENTRIES:
            return matter, []
    return "".join(entries), bad_entries


def _check_yaml_entry(entry: str, first_line: int) -> InvalidFrontMatter | None:
    try:
        if not is_within_limits(entry, MAX_BYTES, MAX_DEPTH):
            raise InvalidFrontMatter(TOO_LARGE)
        root_events = list(yaml.parse(entry, Loader))[2:3]
    except yaml.YAMLError as error:
        return _explain_yaml_error(error, entry, first_line)

    if root_events and not isinstance(root_events[0], yaml.MappingStartEvent):
        excerpt = entry.partition("\n")[0][:80]
        message = f"The front matter is not valid YAML at {excerpt!r}. A key needs a colon and a space after it."
        return InvalidFrontMatter(message, first_line)
    return None


def _remove_bad_toml(matter: str, first_line: int) -> tuple[str, list[BadEntry]]:
    """Put an empty line in the place of each that sets a key, and at which the parser stops."""
    lines = matter.split("\n")
    bad_entries: list[BadEntry] = []
    while len(bad_entries) <= MAX_BAD_ENTRIES:
        try:
            _load_toml("\n".join(lines), first_line)
        except InvalidFrontMatter as fault:
            index = fault.line - first_line
            if "at line" not in str(fault.__context__) or not KEY_AND_VALUE.match(lines[index]):
                break
            bad_entries.append(BadEntry(lines[index].partition("=")[0], str(fault), fault.line))
            lines[index] = ""
        else:
            return "\n".join(lines), bad_entries
    return matter, []


def _parse_yaml(matter: str, first_line: int) -> list[Key]:
    matter = _mend_yaml(matter)
    try:
        if not is_within_limits(matter, MAX_BYTES, MAX_DEPTH):
            raise InvalidFrontMatter(TOO_LARGE)
        root = yaml.compose(matter, Loader)
    except yaml.YAMLError as error:
        raise _explain_yaml_error(error, matter, first_line) from None

    if not isinstance(root, yaml.MappingNode):
        if root and KEY_AND_COLON.match(matter):
            raise InvalidFrontMatter("The front matter has no keys. Each colon needs a space after it.", first_line)
        return []

    # Keys that `<<` merges in come first, so that the page's own keys override them.
    merged_pairs = []
    for key_node, value_node in root.value:
        if key_node.value == "<<" and isinstance(value_node, yaml.MappingNode):
            merged_pairs.extend(value_node.value)

    keys = []
    inner_keys = []
    for key_node, value_node in merged_pairs + root.value:
        if not isinstance(key_node, yaml.ScalarNode):
            continue
        value = _convert_yaml_value(key_node.value, value_node, matter)
        if key_node.value not in FLATTENED:
            keys.append(Key(key_node.value, value, first_line + key_node.start_mark.line))
        if isinstance(value_node, yaml.MappingNode) and key_node.value != "<<":
            inner_keys += _list_inner_keys(key_node.value, value_node, matter, first_line)
    return inner_keys + keys


def _list_inner_keys(name: str, mapping: yaml.MappingNode, matter: str, first_line: int) -> list[Key]:
    prefix = "" if name in FLATTENED else f"{name}."
    return [
        Key(prefix + key_node.value, _convert_yaml_value("", value_node, matter), first_line + key_node.start_mark.line)
        for key_node, value_node in mapping.value
        if isinstance(key_node, yaml.ScalarNode) and not isinstance(value_node, yaml.MappingNode)
    ]


def _explain_yaml_error(error: yaml.YAMLError, matter: str, first_line: int) -> InvalidFrontMatter:
    if "nesting depth" in str(error):
        return InvalidFrontMatter(TOO_LARGE)

    mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
    last_index = matter.count("\n") - 1
    line_index = min(mark.line, last_index) if mark else 0
    excerpt = matter.split("\n")[line_index][:80]

    if TEMPLATE_CHOICES.search(excerpt):
        hint = "It looks like a template that has not been filled in."
    else:
        reason = getattr(error, "problem", None) or getattr(error, "reason", "it cannot be parsed")
        hint = f"({reason})"
    return InvalidFrontMatter(f"The front matter is not valid YAML at {excerpt!r}. {hint}", first_line + line_index)


def _convert_yaml_value(name: str, node: yaml.Node, matter: str) -> Cell:
    """Return a key's value as a cell. A title is always the text that was typed, even “null” or “[Draft]”."""
    if isinstance(node, yaml.ScalarNode):
        is_null = not node.style and node.value in ("~", "null")
        if is_null and name != "title":
            return ""
        return str(node.value).strip()

    source_text = matter[node.start_mark.index : node.end_mark.index].strip()
    if name == "title":
        return source_text

    cell = to_cell(_build_yaml_value(node))
    # To YAML, `{accepted}` is a mapping with no values.
    if not cell and isinstance(node, yaml.MappingNode):
        return source_text
    return cell


def _build_yaml_value(node: yaml.Node) -> object:
    if isinstance(node, yaml.MappingNode):
        return {key.value: _build_yaml_value(value) for key, value in node.value if isinstance(key, yaml.ScalarNode)}
    if isinstance(node, yaml.SequenceNode):
        return [_build_yaml_value(item) for item in node.value]
    return node.value


def _parse_toml(matter: str, first_line: int) -> list[Key]:
    table = _load_toml(matter, first_line)
    for name, inner_table in list(table.items()):
        if isinstance(inner_table, dict):
            prefix = "" if name in FLATTENED else f"{name}."
            table = {prefix + key: value for key, value in inner_table.items()} | table
            if name in FLATTENED:
                del table[name]

    # The parser does not say where it found a key.
    line_by_name = {}
    for line, line_text in enumerate(matter.split("\n"), start=first_line):
        name = line_text.partition("=")[0].strip(' "')
        line_by_name[name] = line

    return [Key(name, to_cell(value), line_by_name.get(name, first_line)) for name, value in table.items()]


def _load_toml(matter: str, first_line: int) -> dict[str, Any]:
    if DEEP_TOML_KEY.search(matter):
        raise InvalidFrontMatter(TOO_LARGE)

    try:
        table = tomllib.loads(matter)
        depth = _measure_depth(table)
    except RecursionError:
        raise InvalidFrontMatter(TOO_LARGE) from None
    except ValueError as error:
        raise _explain_toml_error(error, first_line) from None

    if depth > MAX_DEPTH:
        raise InvalidFrontMatter(TOO_LARGE)
    return table


def _explain_toml_error(error: ValueError, first_line: int) -> InvalidFrontMatter:
    reason = str(error).partition(" (at")[0]
    position = re.search(r"at line (\d+)", str(error))
    line_index = int(position[1]) - 1 if position else 0
    return InvalidFrontMatter(f"The front matter is not valid TOML: {reason}.", first_line + line_index)


def _measure_depth(value: object) -> int:
    if not isinstance(value, dict | list):
        return 0
    children = value.values() if isinstance(value, dict) else value
    return 1 + max(map(_measure_depth, children), default=0)
