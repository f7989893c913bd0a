"""Reads as much of AsciiDoc as keys and words need. No file is included, and both sides of a condition count.

The Python parsers are either early previews or follow the language of 2013, and run commands that a page names.
"""

import re
from collections.abc import Iterator

from msgspec import Struct

from attest.imports.readers.markup.blocks import MAX_SEARCHED_LENGTH, Block
from attest.imports.readers.words import MAX_RENDERED_LENGTH, Text

# A longer value is not put in the place of its name, where it could multiply the page's size.
MAX_SUBSTITUTED_LENGTH = 200

DELIMITER = re.compile(r"/{4,}|-{4,}|\.{4,}|\+{4,}|[|,]={3,}|```(?=\w*$)")
ATTRIBUTE = re.compile(r":(?P<name>!?\w[\w.-]*!?):(?:[ \t]+(?P<value>.*))?")
HEADING = re.compile(r"(?P<marks>={1,6}|#{1,6})[ \t]+(?P<text>\S.*)")
TERM = re.compile(r"(?P<name>\w[^:\n]{0,60}):{2,4}(?:\s+(?P<value>.*))?", re.DOTALL)
LIST_MARKER = re.compile(r"\s*(?:[*.]{1,5}|-|\d+\.)[ \t]+")
# A block's options or anchor, the edge of a block that holds ordinary text, a rule, or a condition.
NOT_TEXT = re.compile(
    r"\[(?!(?:NOTE|TIP|IMPORTANT|CAUTION|WARNING)\]).*\]|={4,}|\*{4,}|_{4,}|--|\+|'''|<<<|(?:ifn?def|endif)::.*\[\]|ifeval::.*"
)
CELL_SEPARATOR = re.compile(r"(?:(?<!\S)[\d.+*<>^]{0,9}[adehlms]?)?(?<!\\)\|")
COLUMNS = re.compile(r"""cols=["']?(?:(?P<count>\d\d?)\*?[a-z]?["',\]](?![\d<>^])|(?P<list>[^"'\]]+))""")

REFERENCE = re.compile(r"\{([\w-]+)\}")
LINK = re.compile(
    r"\b(?:(?:link|xref|image)::?|(?=https?://|mailto:))(?P<target>[^\s\[\]]{1,2000}+)\[(?P<text>[^\[\]]*+)\]"
)
CROSS_REFERENCE = re.compile(r"<<(?P<target>[^<>,]++)(?:,\s*(?P<text>[^<>]*+))?>>")
EMPHASIS = re.compile(r"(?<![\w*`])([*_`]{1,2})(?=\S)(.{1,500}?)(?<=\S)\1(?!\w)", re.DOTALL)


class Code(Struct, frozen=True):
    lines: list[str]


def read_blocks(body: str, first_line: int) -> list[Block]:
    blocks = BlockReader(body[:MAX_SEARCHED_LENGTH], first_line).read()
    return [block for block in blocks if isinstance(block, Block)]


def read_words(body: str) -> Text:
    text = Text()
    if len(body) > MAX_RENDERED_LENGTH:
        text.add_line(body)
        return text

    reader = BlockReader(body, first_line=1, as_markdown_links=False)
    for block in reader.read():
        if isinstance(block, Code):
            for line in block.lines:
                text.add_line(line)
        elif block.kind == "table":
            for row in block.rows:
                text.add_line(" ".join(row))
        elif block.kind == "attribute" and len(block.text) <= MAX_SUBSTITUTED_LENGTH:
            continue
        elif block.kind != "comment":
            text.add_line(f"{block.name} {block.text}", is_heading=block.kind == "heading")

    text.links.extend(reader.links)
    return text


class BlockReader:
    def __init__(self, body: str, first_line: int, as_markdown_links: bool = True) -> None:
        self.lines = enumerate((line.rstrip() for line in body.split("\n")), start=first_line)
        self.as_markdown_links = as_markdown_links
        self.links: list[str] = []
        self.attributes: dict[str, str] = {}
        self.options = ""  # of the next block
        self.paragraph: list[str] = []
        self.paragraph_line = 0

    def read(self) -> Iterator[Block | Code]:
        for number, line in self.lines:
            delimiter = DELIMITER.fullmatch(line) or (line.startswith("```") and DELIMITER.match(line))
            attribute = ATTRIBUTE.fullmatch(line)
            heading = None if self.paragraph else HEADING.fullmatch(line)
            if line.startswith("//") and not delimiter:
                yield Block("comment", number, line.removeprefix("//"))
                continue
            if not (delimiter or attribute or heading or not line or NOT_TEXT.fullmatch(line)):
                yield from self._add_to_paragraph(number, line)
                continue

            yield from self._end_paragraph()
            if delimiter:
                yield self._read_delimited(number, delimiter[0])
            elif attribute:
                yield self._read_attribute(number, attribute["name"], attribute["value"] or "")
            elif heading:
                yield Block("heading", number, self._render(heading["text"]), level=len(heading["marks"]))
            elif line.startswith("["):
                self.options = line
        yield from self._end_paragraph()

    def _add_to_paragraph(self, number: int, line: str) -> Iterator[Block]:
        marker = LIST_MARKER.match(line)
        if marker or TERM.fullmatch(line):
            yield from self._end_paragraph()
        if not self.paragraph:
            self.paragraph_line = number
        self.paragraph.append(line[marker.end() if marker else 0 :].removesuffix(" +"))

    def _end_paragraph(self) -> Iterator[Block]:
        source = "\n".join(self.paragraph)
        self.paragraph = []
        term = TERM.fullmatch(source)
        if term and not source.startswith(("include::", "image::")):
            yield Block("term", self.paragraph_line, self._render(term["value"] or ""), name=term["name"])
        elif source:
            yield Block("paragraph", self.paragraph_line, self._render(source))

    def _read_attribute(self, number: int, name: str, value: str) -> Block:
        parts = [value]
        while parts[-1].endswith(" \\"):
            parts[-1] = parts[-1].removesuffix(" \\")
            parts.append(next(self.lines, (0, ""))[1].strip())

        value = self._substitute(" ".join(parts))
        if len(value) <= MAX_SUBSTITUTED_LENGTH:
            self.attributes[name] = value
        return Block("attribute", number, self._render(value) if self.as_markdown_links else value, name=name)

    def _read_delimited(self, number: int, delimiter: str) -> Block | Code:
        lines = []
        for _, line in self.lines:
            if line == delimiter:
                break
            lines.append(line)

        options = self.options
        self.options = ""
        if delimiter.startswith("/"):
            return Block("comment", number, "\n".join(["", *lines]))
        if delimiter.startswith("|"):
            return Block("table", number, rows=self._read_rows(lines, options))
        return Code([self._substitute(line) if "subs=" in options else line for line in lines])

    def _read_rows(self, lines: list[str], options: str) -> list[list[str]]:
        source = "\n".join(line for line in lines if not line.startswith("//")).strip()
        cells = [self._render(cell.strip()) for cell in CELL_SEPARATOR.split(source)]
        if not cells[0]:
            del cells[0]

        columns = COLUMNS.search(options)
        if not columns:
            width = len(CELL_SEPARATOR.findall(source.partition("\n")[0]))
        elif columns["count"]:
            width = int(columns["count"])
        else:
            width = len(re.split("[,;]", columns["list"]))
        width = max(width, 1)
        return [cells[start : start + width] for start in range(0, len(cells), width)]

    def _substitute(self, source: str) -> str:
        return REFERENCE.sub(lambda reference: self.attributes.get(reference[1], reference[0]), source)

    def _render(self, source: str) -> str:
        text = LINK.sub(self._render_link, self._substitute(source))
        text = CROSS_REFERENCE.sub(self._render_link, text)
        return EMPHASIS.sub(r"\2", text)

    def _render_link(self, link: re.Match[str]) -> str:
        self.links.append(link["target"])
        text = link["text"] or link["target"]
        return f"[{text}]({link['target']})" if self.as_markdown_links else text
