"""Takes a page apart into its keys, its title and its words, whichever language it is written in."""

import re
from collections.abc import Iterable
from functools import partial

from msgspec import Struct

from attest.core.errors import Refused
from attest.imports.readers.config import Config
from attest.imports.readers.markup import asciidoc, markdown
from attest.imports.readers.markup.blocks import Block
from attest.imports.readers.pages import front_matter
from attest.imports.readers.pages.body_keys import find_body_keys, may_name_a_key
from attest.imports.readers.pages.front_matter import BadEntry, FrontMatter
from attest.imports.readers.pages.keys import Key, assign_keys_to_fields
from attest.imports.readers.pages.paths import find_language
from attest.imports.readers.words import Text, read_markdown

# In reStructuredText, this is a title of up to three letters.
SHORT_TITLE = re.compile(r"\s*(---|\+\+\+)\n.{1,3}\n\1\n")
# Like front matter, the keys that give these are not among a page's words, wherever they stand.
BOOKKEEPING_FIELDS = ("reviewed_at", "next_review_on", "updated_at", "review_interval", "reviewed_by", "owner")


class PageParts(Struct, frozen=True):
    keys: list[Key]  # front matter's first
    body: str
    heading: str
    bad_entries: list[BadEntry]  # in front matter of which the rest was read


def split_page(path: str, text: str, config: Config) -> PageParts:
    language = find_language(path)
    matter = FrontMatter([], text) if _starts_with_title(path, text) else front_matter.split_front_matter(text)
    content = matter.body[matter.unfenced_length :]
    first_line = text.count("\n", 0, len(text) - len(content)) + 1

    if language == "markdown":
        blocks = markdown.read_blocks(content, first_line, partial(may_name_a_key, config=config))
        heading = "" if _has_title(matter.keys, config) else markdown.find_title(content)
    else:
        blocks = _read_blocks(language, content, first_line)
        heading = next((block.text for block in blocks if block.kind == "heading"), "")

    body_keys = find_body_keys(blocks, path, heading, content, config)
    return PageParts(matter.keys + body_keys, matter.body, heading, matter.bad_entries)


def find_body(path: str, text: str) -> str:
    """Return the body that `split_page` gives, without reading any keys, which may be invalid."""
    return text if _starts_with_title(path, text) else front_matter.find_body(text)


def read_words(path: str, text: str, config: Config) -> Text:
    body = find_body(path, text)
    if len(body) == len(text):
        body = body[front_matter.read_unfenced(body).unfenced_length :]
    words = _render(find_language(path), body)

    try:
        keys = assign_keys_to_fields(split_page(path, text, config).keys, config)
    except Refused:
        return words
    for field in BOOKKEEPING_FIELDS:
        if field in keys and keys[field].place != "front_matter":
            words = _remove_key(words, keys[field])
    return words


def _starts_with_title(path: str, text: str) -> bool:
    return SHORT_TITLE.match(text) is not None and find_language(path) == "rst"


def _has_title(keys: Iterable[Key], config: Config) -> bool:
    titles = [key.value for key in keys if key.name == "title"]
    return bool(titles) and isinstance(titles[-1], str) and titles[-1] != "" and not config.find_field("title")


def _read_blocks(language: str, body: str, first_line: int) -> list[Block]:
    if language == "asciidoc":
        return asciidoc.read_blocks(body, first_line)

    from attest.imports.readers.markup import rst

    return rst.read_blocks(body, first_line)


def _render(language: str, body: str) -> Text:
    if language == "markdown":
        return read_markdown(body)
    if language == "asciidoc":
        return asciidoc.read_words(body)

    from attest.imports.readers.markup import rst

    return rst.read_words(body)


def _remove_key(words: Text, key: Key) -> Text:
    """Leave out the key's value where it stands after its name or, in the visible text, where it first stands."""
    if not isinstance(key.value, str):
        return words

    value = rf"(?<!\w){re.escape(key.value)}(?!\w)"
    patterns = [rf"{re.escape(key.name)}\W{{1,4}}{value}"]
    if key.place == "text":
        patterns.append(value)

    for pattern in map(re.compile, patterns):
        for index, line in enumerate(words.lines):
            if pattern.search(line):
                return words.replace_line(index, pattern.sub("", line, count=1))
    return words
