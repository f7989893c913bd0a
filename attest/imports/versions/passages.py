"""Cuts the passages that have changed out of two texts, for a person to read. Needs no Django."""

from bisect import bisect_right
from typing import Literal, NamedTuple

from attest.documents.changes import ChangeDetails, Passage, Span
from attest.imports.readers.words import Text

CONTEXT_WORDS = 12
# So few words between two differences match by chance, and reading them as unchanged only breaks up the sentence.
CHANCE_WORDS = 2
MAX_WORDS_IN_SPAN = 600
MAX_CHARACTERS_IN_SPAN = 6_000
MAX_CHARACTERS = 40_000
MAX_HEADING_LENGTH = 200
MAX_LINKS = 50
MAX_LINK_LENGTH = 500
ELLIPSIS = "\N{HORIZONTAL ELLIPSIS}"


class Difference(NamedTuple):
    """Some words of the old text, and those of the new one that stand in their place. Either may be none."""

    removed: range
    added: range


class NumberedWords:
    """A text's words, with the lines and the headings that they are in."""

    def __init__(self, text: Text) -> None:
        self.words: list[str] = []
        self.line_starts: set[int] = set()
        self.section_starts = [0]
        self.headings = [""]
        self.heading_ends = [0]
        for index, line in enumerate(text.lines):
            start = len(self.words)
            self.line_starts.add(start)
            self.words += line.split()
            if index in text.heading_lines:
                self.section_starts.append(start)
                self.headings.append(line[:MAX_HEADING_LENGTH])
                self.heading_ends.append(len(self.words))

    def find_section(self, position: int) -> int:
        return bisect_right(self.section_starts, position) - 1

    def find_section_end(self, section: int) -> int:
        is_last = section + 1 == len(self.section_starts)
        return len(self.words) if is_last else self.section_starts[section + 1]

    def join(self, positions: range) -> str:
        """Each word follows a space, or a line feed if it starts a line."""
        pieces = []
        for position in positions:
            pieces.append("\n" if position in self.line_starts else " ")
            pieces.append(self.words[position])
        return "".join(pieces)


def build_details(old: Text, new: Text, differences: list[Difference]) -> ChangeDetails:
    cutter = PassageCutter(NumberedWords(old), NumberedWords(new))
    groups = cutter.group_neighbours(cutter.join_close(differences))
    passages = [cutter.cut_passage(group) for group in groups if not cutter.is_full()]
    return ChangeDetails(
        passages=tuple(passages),
        is_cut=cutter.is_cut,
        links_added=_list_links_only_in(new, old),
        links_removed=_list_links_only_in(old, new),
    )


class PassageCutter:
    def __init__(self, old: NumberedWords, new: NumberedWords) -> None:
        self.old = old
        self.new = new
        self.characters = 0  # in the spans so far
        self.is_cut = False

    def is_full(self) -> bool:
        """Call it before cutting more. It notes that something is left out."""
        is_full = self.characters >= MAX_CHARACTERS
        self.is_cut = self.is_cut or is_full
        return is_full

    def join_close(self, differences: list[Difference]) -> list[Difference]:
        joined: list[Difference] = []
        for difference in differences:
            if joined and self._are_one(joined[-1], difference):
                first = joined.pop()
                removed = range(first.removed.start, difference.removed.stop)
                added = range(first.added.start, difference.added.stop)
                difference = self._trim(removed, added)
            joined.append(difference)
        return joined

    def group_neighbours(self, differences: list[Difference]) -> list[list[Difference]]:
        """A passage holds the differences that lie close together under one heading."""
        groups: list[list[Difference]] = []
        for difference in differences:
            if groups and self._are_neighbours(groups[-1][-1], difference):
                groups[-1].append(difference)
            else:
                groups.append([difference])
        return groups

    def cut_passage(self, group: list[Difference]) -> Passage:
        first = group[0]
        section = self._find_section(first)
        spans = [self._cut_words_before(first.added.start, section)]

        position = first.added.start
        for difference in group:
            if self.is_full():
                break
            spans.append(self._cut_span("same", self.new, range(position, difference.added.start)))
            spans.append(self._cut_span("removed", self.old, difference.removed))
            spans.append(self._cut_span("added", self.new, difference.added))
            position = difference.added.stop
        else:
            spans.append(self._cut_words_after(position))
        return Passage(self.new.headings[section], tuple(span for span in spans if span.text))

    def _trim(self, removed: range, added: range) -> Difference:
        """The alignment may match a word too early, so that joining leaves it at an end of both sides, unchanged."""
        while removed and added and self.old.words[removed[0]] == self.new.words[added[0]]:
            removed = removed[1:]
            added = added[1:]
        while removed and added and self.old.words[removed[-1]] == self.new.words[added[-1]]:
            removed = removed[:-1]
            added = added[:-1]
        return Difference(removed, added)

    def _are_one(self, first: Difference, second: Difference) -> bool:
        between = range(first.added.stop, second.added.start)
        if not between:
            return True
        return len(between) <= CHANCE_WORDS and self._find_section(first) == self._find_section(second)

    def _are_neighbours(self, first: Difference, second: Difference) -> bool:
        is_close = second.added.start - first.added.stop <= 2 * CONTEXT_WORDS
        return is_close and self._find_section(first) == self._find_section(second)

    def _find_section(self, difference: Difference) -> int:
        """Words that were removed just above a heading belong to the section before it."""
        position = difference.added.start
        if not difference.added and position > 0:
            position -= 1
        return self.new.find_section(position)

    def _cut_words_before(self, position: int, section: int) -> Span:
        limit = self.new.heading_ends[section]
        if position < limit:  # The heading itself has changed.
            limit = self.new.section_starts[section]
        start = max(limit, position - CONTEXT_WORDS)

        span = self._cut_span("same", self.new, range(start, position))
        if start < position and start not in self.new.line_starts:
            return Span("same", ELLIPSIS + span.text)
        return span

    def _cut_words_after(self, position: int) -> Span:
        limit = self.new.find_section_end(self.new.find_section(max(position - 1, 0)))
        end = min(limit, position + CONTEXT_WORDS)

        span = self._cut_span("same", self.new, range(position, end))
        if end < limit and end not in self.new.line_starts:
            return Span("same", f"{span.text} {ELLIPSIS}")
        return span

    def _cut_span(self, kind: Literal["same", "added", "removed"], words: NumberedWords, positions: range) -> Span:
        text = words.join(positions[:MAX_WORDS_IN_SPAN])
        if len(positions) > MAX_WORDS_IN_SPAN or len(text) > MAX_CHARACTERS_IN_SPAN:
            text = f"{text[:MAX_CHARACTERS_IN_SPAN]} {ELLIPSIS}"
            self.is_cut = True
        self.characters += len(text)
        return Span(kind, text)


def _list_links_only_in(text: Text, other: Text) -> tuple[str, ...]:
    others = set(other.links)
    links = [link[:MAX_LINK_LENGTH] for link in dict.fromkeys(text.links) if link not in others]
    return tuple(links[:MAX_LINKS])
