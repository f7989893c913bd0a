"""Compares two texts word by word. Needs no Django."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace
from rapidfuzz.distance import LCSseq, Postfix, Prefix

from attest.documents.changes import Change, ChangeDetails
from attest.imports.readers.words import Text, have_same_words
from attest.imports.records import Comparison
from attest.imports.versions.passages import Difference, build_details

# Counting the words in common takes time, and finding them takes memory, in proportion to the pairs of words that
# are tried. These are a few seconds and 125 MB.
MAX_PAIRS_COUNTED = 20_000_000_000
MAX_PAIRS_ALIGNED = 1_000_000_000


class Middles(NamedTuple):
    """Two texts without the words that they both start or end with. Each word is a number."""

    old: list[int]
    new: list[int]
    start: int  # the number of words before them


def compare_texts(old: Text, new: Text, change: Change, *, messages: Sequence[str] | None = None) -> Comparison:
    """Completes a change that has its versions, its edits and its link.

    With `messages`, one for each edit, the comparison has details. Give them only if the source may show changes.
    """
    old_words = old.list_words()
    new_words = new.list_words()
    middles = _cut_common_ends(old_words, new_words)
    in_common = len(old_words) - len(middles.old) + _count_in_common(middles.old, middles.new)
    longer = max(len(old_words), len(new_words))

    change = replace(
        change,
        differs=old.fingerprint != new.fingerprint,
        share=100 * in_common // longer / 100 if longer else 1.0,
        words_added=len(new_words) - in_common,
        words_removed=len(old_words) - in_common,
    )
    if not change.differs:
        return Comparison(replace(change, edits=(), link=""))
    if messages is None:
        return Comparison(change)

    if len(middles.old) * len(middles.new) > MAX_PAIRS_ALIGNED:
        details = ChangeDetails(is_cut=True)
    else:
        details = build_details(old, new, _list_differences(middles))
    return Comparison(change, replace(details, messages=tuple(messages)))


def compare_fingerprints(old: str, new: str, change: Change) -> Comparison:
    """For a text that is no longer at hand. Unless its words are the same, the share stays unknown."""
    change = replace(change, from_fingerprint=old)
    if old and have_same_words(old, new):
        change = replace(change, differs=old != new, share=1.0, words_added=0, words_removed=0)
    return Comparison(change)


def _cut_common_ends(old_words: list[str], new_words: list[str]) -> Middles:
    # Given words, the library would compare their hashes, and take a word of one letter for a number.
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    old = [numbers[word] for word in old_words]
    new = [numbers[word] for word in new_words]

    start = Prefix.similarity(old, new)
    end = Postfix.similarity(old[start:], new[start:])
    return Middles(old[start : len(old) - end], new[start : len(new) - end], start)


def _count_in_common(old: list[int], new: list[int]) -> int:
    """The length of the longest common subsequence. Very long texts that differ widely count as having none."""
    shared = set(old) & set(new)
    old = [word for word in old if word in shared]
    new = [word for word in new if word in shared]
    if not shared:
        return 0

    # With a cutoff, the library tries only the pairs of words that lie near each other.
    longer = max(len(old), len(new))
    most_unmatched = MAX_PAIRS_COUNTED // longer // 2
    return LCSseq.similarity(old, new, score_cutoff=max(0, longer - most_unmatched))


def _list_differences(middles: Middles) -> list[Difference]:
    start = middles.start
    return [
        Difference(
            removed=range(start + opcode.src_start, start + opcode.src_end),
            added=range(start + opcode.dest_start, start + opcode.dest_end),
        )
        for opcode in LCSseq.opcodes(middles.old, middles.new)
        if opcode.tag != "equal"
    ]
