"""Reduces what people write of a page's state, such as “✅ Accepted (see below)”, to what a key would hold."""

import re

from attest.core.errors import Refused
from attest.imports.readers.cells import normalize_words
from attest.imports.readers.config import Config
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.values import MARKDOWN_LINK_TARGET, parse_field

# What stands around the words: struck-out text, a tag, an emoji's code, or the marks of emphasis.
DECORATION = re.compile(r"~~.*?~~|<(?:s|del)>.*?</(?:s|del)>|</?[a-z]+(?: [^<>]*)?/?>|(?<!\S):[a-z_]+:(?!\S)|[*`]|__")
BEFORE_WORDS = re.compile(r"^(?:\[[xX]\]|[^\w\[{])+")
SUPERSEDED = re.compile(
    r"(?:^|[,.;:—–-] *)(?:super[sc]eded|replaced|obsoleted|deprecated)(?: on [^\[]{1,20}?)?(?:[ -]by\b:?| *(?=\[))",
    re.IGNORECASE,
)
SUPERSEDES = re.compile(r"(?:super[sc]edes|replaces)\b:?", re.IGNORECASE)
IN_PART = re.compile(r"\b(?:partial(?:ly)?|partly|in part|parts? of|sections?)\b", re.IGNORECASE)
LINK = re.compile(r"\[[^\[\]]*\]\([^()]*\)")
NUMBER = re.compile(r"^\s*#?\d{1,5}\b(?![-/.]\d)|(?<=, )\d{1,5}\b(?![-/.]\d)|\b[A-Z]{2,5}[- ]?\d{1,5}\b|\badr-?\d+")
URL = re.compile(r"https?://[^\s<>]*[^\s<>.,;)]")
REMARK = re.compile(r"\s*(?:[(\[,.;:—–]|\s-\s|\s(?:on|by|as of|since|in|at)\s+(?=\S)|\s\d)")
CHOICES = re.compile(r"[,/|;→]|->| or ")


def remove_decoration(text: str) -> str:
    return DECORATION.sub("", text).strip().strip("_").strip()


def find_state(text: str, config: Config) -> str | None:
    """The state that a key with this text would give, if any."""
    try:
        return parse_field("approval_state", text, ReadOptions(config=config)).get("approval_state")
    except Refused:
        return None


def reduce_state(phrase: str, config: Config) -> str:
    """What cannot be reduced to one state stays as it is, to be named as a problem."""
    phrase = BEFORE_WORDS.sub("", phrase)
    if normalize_words(phrase) in config.states:
        return phrase

    choices = {find_state(choice, config) for choice in CHOICES.split(phrase)} - {None}
    superseded = SUPERSEDED.search(phrase)
    if superseded and "|" not in phrase and not _is_partial(phrase):
        successors = list_references(phrase[superseded.end() :])
        return f"superseded by {', '.join(successors)}" if successors else "superseded"
    if superseded and not superseded.start():
        return LINK.sub("", phrase).replace(" by", "", 1).strip()
    if len(choices) > 1 and not superseded:
        return phrase

    for remark in REMARK.finditer(phrase):
        if find_state(phrase[: remark.start()], config):
            return phrase[: remark.start()]
    return phrase


def list_predecessors(phrase: str) -> tuple[str, ...]:
    """The pages that a phrase such as “Supersedes [1. Use cron](0001-cron.md)” names."""
    phrase = BEFORE_WORDS.sub("", phrase)
    match = SUPERSEDES.match(phrase)
    return list_references(phrase[match.end() :]) if match else ()


def list_references(phrase: str) -> tuple[str, ...]:
    """The links, addresses or numbers in the phrase's first sentence. Empty if it is about a part of a page."""
    if _is_partial(phrase):
        return ()
    # What follows “see” or “because” is no successor. A link's own text may say anything.
    masked = LINK.sub(lambda link: "_" * len(link[0]), phrase)
    end = re.search(r"\. |\(|;|\b(?:see|because|which|since|as)\b|$", masked)
    assert end is not None
    phrase = phrase[: end.start()]

    references = MARKDOWN_LINK_TARGET.findall(phrase) or URL.findall(phrase) or NUMBER.findall(phrase)
    return tuple(reference.strip().removeprefix("#") for reference in references)


def _is_partial(phrase: str) -> bool:
    return IN_PART.search(LINK.sub("", phrase)) is not None
