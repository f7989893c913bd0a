"""A page's words and link targets: what a reader sees of it, whatever its wrapping and its markup."""

import re
from functools import cached_property, lru_cache
from hashlib import sha256
from html.parser import HTMLParser
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.utils import EnvType

# Rendering takes about a second for each million characters. A longer page counts as plain text.
MAX_RENDERED_LENGTH = 10_000_000
HASH_LENGTH = 16
PARAGRAPHS_CACHED = 2_000

BLOCK_PARSER = MarkdownIt("commonmark").enable("table").disable("inline")
INLINE_PARSER = MarkdownIt("commonmark").enable("strikethrough")
INLINE_MARKUP = re.compile(r"[*_`~\[<&\\]")

# As in `[Leave]({{< relref "leave" >}})`. It is a link once the site is built, though Markdown takes it for words.
TEMPLATED_TARGET = re.compile(r"(?<=\]\()[^()\s]{0,200}?(?:\{\{|\{%|<%)[^()\n]{0,500}(?=\))")

# Between two lines that start with a letter, and are no table's, no block can begin or end.
PLAIN_LINE_END = re.compile(r"^([A-Za-z][^\n|>\\]*+)\n(?=[A-Za-z][^\n|]*+$)", re.MULTILINE)
LINE_SEPARATOR = "\N{LINE SEPARATOR}"
LINE_ENDS = re.compile(f"[\n{LINE_SEPARATOR}]")

LINK_ATTRIBUTES = ("href", "src")
HEADING_TAGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
HIDDEN_TAGS = {"script", "style"}
# Any other tag ends a word.
TAGS_WITHIN_WORDS = {
    *("a", "abbr", "b", "cite", "code", "del", "em", "font", "i", "ins", "kbd", "mark", "q", "s", "samp", "small"),
    *("span", "strike", "strong", "sub", "sup", "time", "tt", "u", "var", "wbr"),
}


class Text:
    """A rendered page. A line is a paragraph, a heading, a table's row or a line of code."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.heading_lines: set[int] = set()  # indexes into `lines`
        self.links: list[str] = []

    def add_line(self, line: str, *, is_heading: bool = False) -> None:
        line = " ".join(line.split())
        if not line:
            return
        if is_heading:
            self.heading_lines.add(len(self.lines))
        self.lines.append(line)

    def replace_line(self, index: int, new_line: str) -> "Text":
        """Return a copy. If the new line is empty, it has one line less."""
        text = Text()
        text.links = self.links
        for number, line in enumerate(self.lines):
            text.add_line(new_line if number == index else line, is_heading=number in self.heading_lines)
        return text

    def list_words(self) -> list[str]:
        return " ".join(self.lines).split()

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the words, a full stop, and a hash of the link targets."""
        words_hash = _hash(" ".join(self.lines))
        links_hash = _hash("\n".join(self.links))
        return f"{words_hash}.{links_hash}"


def have_same_words(fingerprint: str, other: str) -> bool:
    return fingerprint[:HASH_LENGTH] == other[:HASH_LENGTH]


def read_markdown(body: str) -> Text:
    """Render a page's text below its front matter."""
    reader = TextReader()
    if len(body) > MAX_RENDERED_LENGTH:
        reader.text.add_line(body)
        return reader.text

    # The parser tries each rule on every line. Hiding line ends saves 7% on a real manual, and more on shorter lines.
    body = PLAIN_LINE_END.sub(rf"\1 {LINE_SEPARATOR}", body)
    references: EnvType = {}
    for token in BLOCK_PARSER.parse(body, references):
        reader.read_block(token, references)
    return reader.finish()


class TextReader(HTMLParser):
    """Collects a `Text` from Markdown's tokens and from HTML, which a page may mix."""

    def __init__(self) -> None:
        super().__init__()
        self.text = Text()
        self.pieces: list[str] = []  # of the line that is being read
        self.in_heading = False
        self.in_row = False
        self.in_code = False
        self.is_hidden = False

    def finish(self) -> Text:
        self._end_line()
        return self.text

    def read_html(self, html: str) -> None:
        """What it leaves open, such as a comment, does not swallow the rest of the page."""
        self.feed(html)
        self.close()
        self.reset()

    def read_block(self, token: Token, references: EnvType) -> None:
        if token.type == "inline":
            self._read_inline(token.content, references)
        elif token.type in ("fence", "code_block"):
            self._end_line()
            for line in LINE_ENDS.split(token.content):
                self.text.add_line(line)
        elif token.type == "html_block":
            self.read_html(token.content)
            self._end_line()
        elif token.nesting == 1:
            self.handle_starttag(token.tag, [])
        else:
            self.handle_endtag(token.tag)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._break_at(tag)
        self._set_inside(tag, True)
        for name, value in attrs:
            if value and name in LINK_ATTRIBUTES:
                self.text.links.append(INLINE_PARSER.normalizeLink(value))
            elif value and name == "alt":
                self.pieces.append(f" {value} ")

    def handle_endtag(self, tag: str) -> None:
        if tag == "tr":
            self.in_row = False
        self._break_at(tag)
        self._set_inside(tag, False)

    def handle_data(self, data: str) -> None:
        if self.is_hidden:
            return
        if not self.in_code:
            self.pieces.append(data)
            return

        first_line, *other_lines = LINE_ENDS.split(data)
        self.pieces.append(first_line)
        for line in other_lines:
            self._end_line()
            self.pieces.append(line)

    def _read_inline(self, content: str, references: EnvType) -> None:
        # Most paragraphs have no markup. Passing them by the parser halves the time that real pages take.
        if not INLINE_MARKUP.search(content):
            self.pieces.append(content)
            return

        if references:
            self._read_inline_tokens(_parse_inline(content, references))
        else:
            self._read_inline_tokens(_parse_plain_inline(content))
        # A `<script>` or a `<style>` in the middle of a sentence is one that is being written about.
        self.is_hidden = False

    def _read_inline_tokens(self, tokens: list[Token]) -> None:
        for token in tokens:
            if token.type == "html_inline":
                self.read_html(token.content)
            elif token.type == "link_open":
                self.text.links.append(str(token.attrs["href"]))
            elif token.type == "image":
                self.text.links.append(str(token.attrs["src"]))
                self.pieces.append(" ")
                self._read_inline_tokens(token.children or [])
                self.pieces.append(" ")
            elif token.type in ("softbreak", "hardbreak"):
                self.pieces.append(" ")
            else:
                self.pieces.append(token.content)

    def _break_at(self, tag: str) -> None:
        if tag in TAGS_WITHIN_WORDS:
            return
        if self.in_row or tag == "img":
            self.pieces.append(" ")
        else:
            self._end_line()

    def _set_inside(self, tag: str, is_inside: bool) -> None:
        if tag in HEADING_TAGS:
            self.in_heading = is_inside
        elif tag in HIDDEN_TAGS:
            self.is_hidden = is_inside
        elif tag == "tr":
            self.in_row = is_inside
        elif tag == "pre":
            self.in_code = is_inside

    def _end_line(self) -> None:
        if self.pieces:
            self.text.add_line("".join(self.pieces), is_heading=self.in_heading)
            self.pieces = []


def _parse_inline(content: str, references: EnvType) -> list[Token]:
    content = TEMPLATED_TARGET.sub(lambda target: quote("".join(target[0].split())), content)
    (root,) = INLINE_PARSER.parseInline(content, references)
    return root.children or []


@lru_cache(PARAGRAPHS_CACHED)
def _parse_plain_inline(content: str) -> list[Token]:
    """Two versions of a page share most of their paragraphs."""
    return _parse_inline(content, {})


def _hash(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:HASH_LENGTH]
