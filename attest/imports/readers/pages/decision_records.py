"""Tells a decision record from other pages, and reads its status section."""

import re
from collections.abc import Sequence

from attest.imports.readers.config import Config
from attest.imports.readers.markup.blocks import MAX_SEARCHED_LENGTH, Block
from attest.imports.readers.pages.keys import Key
from attest.imports.readers.pages.paths import remove_suffixes
from attest.imports.readers.pages.state_phrases import find_state, list_predecessors, reduce_state, remove_decoration

MAX_LINE_LENGTH = 500
MAX_LINES = 20
# As the templates of adr-tools and MADR have them, in any of the languages.
CONTEXT_HEADING = re.compile(r"^[#=*\d. ]*(?:context|problem statement|consequences)\b[\w *:]{0,30}$", re.M | re.I)
DECISION_HEADING = re.compile(r"^[#=*\d. ]*decisions?(?: outcome)?[*: ]*$", re.M | re.I)
RECORD_PATH = re.compile(
    r"(?:^|/)(?:(?:adrs?|rfcs?|[\w-]*decisions?(?:[-_](?:records?|logs?))?)/(?:[a-z]{1,5}[-_]?)?|(?:adr|rfc)[-_]?|(?=0\d{3}[-_]))"
    r"\d[^/]*$",
    re.IGNORECASE,
)
DATE_LINE = re.compile(r"^[-* ]*Date[*: ]+\d", re.MULTILINE)
# A name that starts with a date is a post's or an incident's.
NUMBERED_NAME = re.compile(r"(?:^|/)\d{1,4}[-_](?!\d)[^/]*$")
NUMBERED_TITLE = re.compile(r"\d{1,4}\. ")
RECORD_TITLE = re.compile(r"\W*(?:ADR|RFC)[- :#]*\d")
TEMPLATE_NAME = re.compile(r"(?:^|/)(?:adr|madr|[\dxn_. -])*template$|templates/[^/]*template$", re.IGNORECASE)
# A line's end within a link's text, or just before a successor.
WRAPPING = re.compile(r"\n(?=[^\[\]\n]*\]\()|(?<= by)\n")
STATUS_HEADING = re.compile(r"[\W\d]*(?P<name>status)(?::\s*(?P<state>.*))?", re.IGNORECASE)


def is_decision_record(path: str, title: str, body: str) -> bool:
    if RECORD_PATH.search(path) or RECORD_TITLE.match(title):
        return True

    opening = body[:MAX_SEARCHED_LENGTH]
    signs = [
        DECISION_HEADING.search(opening),
        CONTEXT_HEADING.search(opening) or DATE_LINE.search(opening),
        NUMBERED_NAME.search(path) or NUMBERED_TITLE.match(title),
    ]
    return sum(map(bool, signs)) >= 2


def is_template(path: str) -> bool:
    """Its state and its dates are there to be replaced."""
    return TEMPLATE_NAME.search(remove_suffixes(path)) is not None


def read_status_section(blocks: Sequence[Block], is_record: bool, config: Config) -> list[Key]:
    """On any other page, such a section may tell how a service or a feature is doing."""
    name, lines = _find_section(blocks)
    if any(text.startswith(("[x]", "[X]")) for _, text in lines):
        lines = [(line, text) for line, text in lines if not text.startswith("[ ]")]

    keys = []
    predecessors: list[str] = []
    states: dict[str, int] = {}
    for line, text in lines:
        references = list_predecessors(text)
        state = reduce_state(text, config)
        if references:
            predecessors.extend(references)
            keys = [Key("Supersedes", tuple(predecessors), line, "text", is_doubtful=not is_record)]
        elif find_state(state, config):
            states.setdefault(state, line)

    if not states and is_record and lines and not predecessors:
        line, text = lines[0]
        states[reduce_state(text, config)] = line
    if states:
        state = _choose_state(list(states), config)
        keys.append(Key(name, state, min(states.values()), "text", is_doubtful=not is_record))
    return keys


def _find_section(blocks: Sequence[Block]) -> tuple[str, list[tuple[int, str]]]:
    """The heading's word, and the lines below it with their numbers. A line in bold may stand for the heading."""
    name = ""
    lines: list[tuple[int, str]] = []
    for block in blocks:
        if name and block.kind == "heading":
            break
        if block.kind == "comment":
            continue
        for number, source in enumerate(WRAPPING.sub(" ", block.text).split("\n"), start=block.line):
            text = remove_decoration(source[:MAX_LINE_LENGTH])
            heading = STATUS_HEADING.fullmatch(text)
            if name and source.startswith("**") and source.endswith("**") and lines:
                return name, lines
            if name:
                lines.append((number, heading["state"] if heading and heading["state"] else text))
            elif heading and (block.kind == "heading" or not heading["state"]):
                name = heading["name"]
                lines = [(number, heading["state"])] if heading["state"] else []
    return name, [(number, text) for number, text in lines[:MAX_LINES] if text]


def _choose_state(phrases: list[str], config: Config) -> str:
    """A record that names its successor often keeps its old state too. Other states that disagree are a problem."""
    successors = [phrase.removeprefix("superseded by ") for phrase in phrases if phrase.startswith("superseded by ")]
    if successors:
        return f"superseded by {', '.join(successors)}"
    if len({find_state(phrase, config) for phrase in phrases}) == 1:
        return phrases[0]
    return ", ".join(phrases)
