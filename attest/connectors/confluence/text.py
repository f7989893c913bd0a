"""Reads a page's words and link targets from Confluence's storage format, which is XHTML with elements of its own.

The editor rewrites ids, layout and the order of a macro's parameters at each save, so none of those is read.
"""

import html
import re
from dataclasses import dataclass, field
from operator import attrgetter

from attest.imports.readers.words import Text, TextReader

CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
ZERO_WIDTH_SPACES = re.compile("[\u200b\ufeff]")

PARAMETER_TAGS = {"ac:parameter", "ac:default-parameter", "ac:adf-attribute", "ac:adf-parameter"}
# A fallback repeats the element before it, and a placeholder shows only in the editor.
UNREAD_TAGS = {"ac:adf-fallback", "ac:placeholder", "ac:task-id", "ac:task-uuid"}
UNREAD_MACROS = {"anchor", "toc"}
# Any other parameter counts as words, because a macro may show it: a title, an issue's key, a diagram's source.
LAYOUT_PARAMETERS = {
    *("align", "atlassian-macro-output-type", "bgcolor", "border", "bordercolor", "borderstyle", "borderwidth"),
    *("breakoutmode", "breakoutwidth", "class", "collapse", "color", "colour", "columnids", "columns"),
    *("embedded-macro-context", "extension-id", "extension-key", "extension-type", "firstline", "forge-environment"),
    *("height", "icon", "language", "layout", "linenumbers", "local-id", "nopanel", "panel-color", "panel-icon"),
    *("panel-icon-id", "panel-icon-text", "panel-type", "panelicon", "paneliconid", "panelicontext", "server"),
    *("serverid", "subtle", "theme", "titlebgcolor", "titlecolor", "width", "wrap"),
}
HTML_EQUIVALENTS = {
    "ac:image": "img",
    "ac:inline-comment-marker": "span",
    "ac:link": "span",
    "ac:link-body": "span",
    "ac:plain-text-body": "pre",
    "ac:plain-text-link-body": "span",
    "ac:structured-macro": "img",  # like a picture, it ends a word but not the line
    "ac:task-body": "span",
    "ac:task-status": "img",
    "big": "span",
}
TASK_MARKS = {"complete": "\N{BALLOT BOX WITH CHECK}", "incomplete": "\N{BALLOT BOX}"}
# The name of every emoji that the older editor lacks.
OTHER_EMOJI = "blue-star"

Attributes = dict[str, str]


@dataclass(frozen=True)
class PageText:
    text: Text
    mentioned_ids: set[str]  # of people, each of whom is one word, as `format_mention` gives it


@dataclass
class Parameter:
    name: str
    pieces: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)


def read_storage(body: str, space: str) -> PageText:
    """`space` is the key of the page's own space, which links within it may leave out."""
    # What HTMLParser makes of a CDATA section depends on Python's version.
    body = CDATA.sub(lambda section: html.escape(section[1]), body)

    reader = StorageReader(space)
    reader.read_html(body)
    return PageText(reader.finish(), reader.mentioned_ids)


def format_mention(user_id: str) -> str:
    return f"@[{user_id}]"


class StorageReader(TextReader):
    def __init__(self, space: str) -> None:
        super().__init__()
        self.space = space
        self.mentioned_ids: set[str] = set()
        self.unread_tags: list[str] = []  # the open element that is not read, and those of its kind within it
        self.parameter_depth = 0
        self.parameters: list[Parameter] = []  # held back until the macro's last, to be put in order
        self.link_label: str | None = None  # what a link shows, for as long as it has no text of its own
        self.image_alt = ""
        self.in_task_status = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        if self.unread_tags:
            if tag == self.unread_tags[0]:
                self.unread_tags.append(tag)
            return
        if _is_unread(tag, attributes):
            self.unread_tags.append(tag)
            return
        if tag in PARAMETER_TAGS:
            self.parameter_depth += 1
            self.parameters.append(Parameter(_get_name(attributes)))
            return

        if not self.parameter_depth:
            self._add_parameters()
            super().handle_starttag(_to_html(tag), attrs)

        if tag.startswith("ri:"):
            self._read_resource(tag, attributes)
        else:
            self._read_attributes(tag, attributes)

    def handle_endtag(self, tag: str) -> None:
        if self.unread_tags:
            if tag == self.unread_tags[0]:
                self.unread_tags.pop()
            return
        if tag in PARAMETER_TAGS:
            self.parameter_depth = max(0, self.parameter_depth - 1)
            return

        if tag == "ac:link":
            self._add_text(self.link_label or "")
            self.link_label = None
        elif tag == "ac:image":
            self._add_text(f" {self.image_alt} ")
            self.image_alt = ""
        elif tag == "ac:task-status":
            self.in_task_status = False

        if not self.parameter_depth:
            self._add_parameters()
            super().handle_endtag(_to_html(tag))

    def handle_data(self, data: str) -> None:
        if self.unread_tags:
            return
        if self.in_task_status:
            data = TASK_MARKS.get(data.strip(), data)
        self._add_text(ZERO_WIDTH_SPACES.sub("", data))

    def _read_attributes(self, tag: str, attributes: Attributes) -> None:
        if tag == "ac:link":
            self.link_label = attributes.get("ac:anchor", "")
            if self.link_label:
                self._add_link(f"#{self.link_label}")
        elif tag == "ac:image":
            self.link_label = None
            self.image_alt = attributes.get("ac:alt", "")
        elif tag == "ac:emoticon":
            self._add_text(f" {_name_emoticon(attributes)} ")
        elif tag == "ac:task-status":
            self.in_task_status = True
        elif tag == "time":
            self._add_text(attributes.get("datetime", ""))

    def _read_resource(self, tag: str, attributes: Attributes) -> None:
        """A resource is what a link, a picture or a parameter points at."""
        if tag == "ri:user":
            user_id = attributes.get("ri:account-id") or attributes.get("ri:userkey") or _name_resource(attributes)
            self.mentioned_ids.add(user_id)
            self._add_text(format_mention(user_id))
            return

        space = attributes.get("ri:space-key") or self.space
        if "ri:content-title" in attributes:
            label = attributes["ri:content-title"]
            self._add_link(f"{space}: {label}")
        else:
            label = _name_resource(attributes)
            self._add_link(label)

        if self.link_label == "":
            self.link_label = label
        elif self.link_label is None and self.parameter_depth:
            self._add_text(f" {label} ")
        if self.image_alt == label:
            self.image_alt = ""  # the editor fills in the file's name

    def _add_text(self, text: str) -> None:
        if text.strip():
            self.link_label = None
        if self.parameter_depth:
            self.parameters[-1].pieces.append(text)
        else:
            super().handle_data(text)

    def _add_link(self, target: str) -> None:
        links = self.parameters[-1].links if self.parameter_depth else self.text.links
        links.append(target)

    def _add_parameters(self) -> None:
        for parameter in sorted(self.parameters, key=attrgetter("name")):
            super().handle_data(f" {''.join(parameter.pieces)} ")
            self.text.links += parameter.links
        self.parameters = []


def _is_unread(tag: str, attributes: Attributes) -> bool:
    if tag in PARAMETER_TAGS:
        return _get_name(attributes) in LAYOUT_PARAMETERS
    if tag == "ac:structured-macro":
        return _get_name(attributes) in UNREAD_MACROS
    return tag in UNREAD_TAGS


def _get_name(attributes: Attributes) -> str:
    name = attributes.get("ac:name") or attributes.get("key", "")
    return name.lower()


def _to_html(tag: str) -> str:
    if tag.startswith("ri:") or tag == "ac:emoticon":
        return "span"
    return HTML_EQUIVALENTS.get(tag, tag)


def _name_resource(attributes: Attributes) -> str:
    """A file's name, a URL, a space's key, or whatever else identifies it."""
    values = [value for name, value in sorted(attributes.items()) if name not in ("ri:version-at-save", "ri:local-id")]
    return " ".join(values)


def _name_emoticon(attributes: Attributes) -> str:
    name = attributes.get("ac:name", OTHER_EMOJI)
    if name == OTHER_EMOJI:
        name = attributes.get("ac:emoji-shortname", name).strip(":")
    return f":{name.replace('-', '_')}:"
