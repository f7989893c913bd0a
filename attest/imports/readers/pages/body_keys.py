"""Finds the keys in a page's body: attributes, freshness comments, and labelled lines or a table below the title."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from attest.imports.readers.cells import Cell, normalize_words
from attest.imports.readers.config import Config
from attest.imports.readers.markup.blocks import Block
from attest.imports.readers.pages import decision_records
from attest.imports.readers.pages.keys import REFERENCE_FIELDS, Key, find_field, find_mapped_field
from attest.imports.readers.pages.state_phrases import find_state, list_references, reduce_state, remove_decoration
from attest.imports.readers.values import DATE_FIELDS

MAX_LINE_LENGTH = 1_000
# What a page's visible text may give. Any other label, such as “Name” or “Layout”, is likely to be about its subject.
TEXT_FIELDS = {
    *("approval_state", "superseded_by", "replaces", "owner", "document_id", "updated_at"),
    *("reviewed_at", "reviewed_by", "review_interval", "next_review_on"),
}
LIKELY_KEY = re.compile(r"status|\breview|verified|stale|owner|super[sc]ede|replace[sd]|\blast[ _-]|document[ _-]id")
# Labels that show their neighbours to be about the page.
ABOUT_PAGE = re.compile(r"\b(?:date|created|authors?|deciders|sponsor|approv\w+|review\w*|verified|modified|updated)\b")
# Nobody says these of a service or a feature.
DOCUMENT_STATES = ("draft", "proposed", "accepted", "approved", "superseded")
# Sections that go on with what is said below the title.
HEADER_SECTION = re.compile(r"(?:\d+ )*(?:status|metadata|(?:document|policy) (?:control|information|details|status))")

LABEL = r"\w[\w.-]*(?: [\w.-]+){0,3}"
LABELLED = re.compile(rf"[^\w\[(\"'“]*(?P<name>{LABEL})_? ?:(?:_?\s+(?P<value>.*))?")
BETWEEN_LABELS = re.compile(rf"(?:\s[|·•—]|<br ?/?>)\s*(?=[*_]*{LABEL}[*_]*:)")
LINK = re.compile(r"\[([^\[\]]*)\]\((?:mailto:([^()]*)|[^()]*)\)")
DATE_AND_REMARK = re.compile(r"(?P<date>.*?)(?:,? by (?P<reviewer>[^(]+?))?(?: [(—–].*| - .*|\.)?")
ADDRESS_OR_HANDLE = re.compile(r"@\w|^#\w")

FRESHNESS = re.compile(r"^[ \t*]*+freshness ?:\s*\{(?P<pairs>[^{}]{0,2000})\}", re.MULTILINE)
FRESHNESS_PAIR = re.compile(r"""(?P<name>\w+)\s*:\s*(?:(?P<quote>['"])(?P<quoted>.*?)(?P=quote)|(?P<bare>[^\s,]+))""")


def may_name_a_key(text: str, config: Config) -> bool:
    """A quick test, which errs towards yes."""
    text = text.lower()
    if LIKELY_KEY.search(text):
        return True
    letters = normalize_words(text).replace(" ", "") if config.keys else ""
    return any(name in letters for name in config.keys)


def find_body_keys(blocks: Sequence[Block], path: str, title: str, body: str, config: Config) -> list[Key]:
    """Of two with the same name, the first counts. `title` is empty unless it is that of a heading."""
    if not blocks or decision_records.is_template(path):
        return []

    header = _cut_header(blocks, title)
    keys = [key for block in blocks if block.kind == "comment" for key in _read_freshness(block)]
    keys += [_read_attribute(block, config) for block in header if block.kind == "attribute"]

    first_heading = next((block.text for block in blocks if block.kind == "heading"), "")
    is_record = decision_records.is_decision_record(path, title or first_heading, body)
    labels = [label for block in header for label in _read_labels(block, config)]
    text_keys = list(_convert_labels(labels, is_record, config))
    text_keys += decision_records.read_status_section(blocks, is_record, config)
    text_keys += _read_footer(blocks, config)
    return keys + sorted(text_keys, key=lambda key: key.is_doubtful)


def _cut_header(blocks: Sequence[Block], title: str) -> list[Block]:
    """The blocks before the first section."""
    header = []
    has_passed_title = False
    for block in blocks:
        if block.kind != "heading":
            header.append(block)
        elif not has_passed_title and (block.level == 1 or (title and block.text.startswith(title))):
            has_passed_title = True
            if any(earlier.kind == "attribute" and earlier.name.lower() == "title" for earlier in header):
                break
        elif not HEADER_SECTION.fullmatch(normalize_words(block.text)):
            break
    return header


def _read_freshness(comment: Block) -> Iterator[Key]:
    """As in `freshness: { owner: 'ada' reviewed: '2026-03-01' }`. A repeated name makes a list."""
    match = FRESHNESS.search(comment.text)
    if not match:
        return

    keys: dict[str, Key] = {}
    for pair in FRESHNESS_PAIR.finditer(comment.text, *match.span("pairs")):
        name = pair["name"]
        value: Cell = (pair["bare"] or pair["quoted"]).strip()
        if name in keys:
            earlier = keys[name].value
            value = (earlier, str(value)) if isinstance(earlier, str) else (*earlier, str(value))
        keys[name] = Key(name, value, comment.line + comment.text.count("\n", 0, pair.start()), "markup")
    yield from keys.values()


def _read_attribute(block: Block, config: Config) -> Key:
    field = find_field(block.name, config)
    value = " ".join(block.text[:MAX_LINE_LENGTH].split())
    if field in REFERENCE_FIELDS:
        return Key(block.name, value, block.line, "markup")
    return Key(block.name, _reduce_value(field, value, config), block.line, "markup")


def _read_labels(block: Block, config: Config) -> Iterator[Key]:
    if block.kind == "table":
        for name, value in _pair_cells(block.rows, config):
            yield Key(name, value, block.line, "text")
    elif block.kind == "term":
        yield Key(block.name.rstrip(":"), _clean(block.text), block.line, "text")
    elif block.kind in ("paragraph", "footer"):
        for line, text in enumerate(block.text.split("\n"), start=block.line):
            for part in BETWEEN_LABELS.split(text[:MAX_LINE_LENGTH]):
                match = LABELLED.fullmatch(_clean(part))
                if match and match["value"]:
                    yield Key(match["name"], match["value"], line, "text")


def _pair_cells(rows: Sequence[Sequence[str]], config: Config) -> list[tuple[str, str]]:
    """A table may have its labels in the first of two columns, or above its only row."""
    cells = [[_clean(cell) for cell in row] for row in rows]
    if len(cells) == 2:
        labels = [cell for cell in cells[0] if find_field(cell, config) or ABOUT_PAGE.search(cell.lower())]
        if len(labels) > 1:
            return [(name.rstrip(": "), value) for name, value in zip(cells[0], cells[1], strict=False)]

    pairs = [(row[0].rstrip(": "), row[1]) for row in cells if len(row) == 2]
    if not pairs or any(_is_date_of_page(name, value) for name, value in pairs):
        return pairs

    # The first row may hold the columns' headings, as in “Status | Meaning”.
    first_value = pairs[0][1]
    is_pair = ADDRESS_OR_HANDLE.search(first_value) or find_state(reduce_state(first_value, config), config)
    return pairs if is_pair else pairs[1:]


def _convert_labels(labels: list[Key], is_record: bool, config: Config) -> Iterator[Key]:
    """A label that may be about the page's subject, as “Owner” is in a list of roles, is doubtful."""
    names = [label.name.lower() for label in labels]
    has_author = not {"author", "authors", "deciders"}.isdisjoint(names)
    is_about_page = is_record or has_author or any(_is_date_of_page(label.name, label.value) for label in labels)

    for label in labels:
        field = find_field(label.name, config)
        if field not in TEXT_FIELDS and not find_mapped_field(label.name, config):
            if field is None and may_name_a_key(label.name, config):
                yield replace(label, is_doubtful=True)
            continue

        text = str(label.value)
        key = replace(label, value=_reduce_value(field, text, config))
        if field == "approval_state":
            is_known = find_state(str(key.value), config) is not None
            is_of_documents = str(key.value).lower().startswith(DOCUMENT_STATES)
            is_sure = is_record or (is_known and (is_about_page or is_of_documents))
        elif field in ("owner", *REFERENCE_FIELDS):
            is_sure = is_about_page or (field == "owner" and ADDRESS_OR_HANDLE.search(text) is not None)
        elif field in DATE_FIELDS:
            is_sure = _has_digit(key.value)
        else:
            is_sure = True

        # A label that comes several times heads the items of a list.
        yield replace(key, is_doubtful=not is_sure or names.count(label.name.lower()) > 1)
        remark = DATE_AND_REMARK.fullmatch(LINK.sub(r"\1", text))
        if field == "reviewed_at" and is_sure and remark and remark["reviewer"]:
            yield Key("reviewed by", remark["reviewer"], label.line, "text")


def _read_footer(blocks: Sequence[Block], config: Config) -> list[Key]:
    """A review that is given in the page's last paragraph, unless other sections end the same way."""
    if blocks[-1].kind != "footer":
        return []

    earlier_names = {label.name for block in blocks[:-1] for label in _read_labels(block, config)}
    labels = [label for label in _read_labels(blocks[-1], config) if label.name not in earlier_names]
    if not any(find_field(label.name, config) in ("reviewed_at", "next_review_on") for label in labels):
        return []
    return list(_convert_labels(labels, is_record=False, config=config))


def _reduce_value(field: str | None, text: str, config: Config) -> Cell:
    if field == "approval_state":
        return reduce_state(remove_decoration(text), config)
    if field in REFERENCE_FIELDS:
        return list_references(text) or ""

    text = LINK.sub(lambda link: link[2] or link[1], text)
    if field in DATE_FIELDS:
        match = DATE_AND_REMARK.fullmatch(text)
        return match["date"] if match else text
    return text


def _clean(text: str) -> str:
    return " ".join(remove_decoration(text[:MAX_LINE_LENGTH]).removesuffix("\\").split())


def _is_date_of_page(name: str, value: Cell) -> bool:
    return ABOUT_PAGE.search(name.lower()) is not None and _has_digit(value)


def _has_digit(value: Cell) -> bool:
    return any(map(str.isdigit, str(value)))
