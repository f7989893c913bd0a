"""How owners, people and tokens are spelled. Needs no Django."""

import re
from functools import lru_cache

from attest.core.errors import Refused

MAX_NAME_LENGTH = 254
ADDRESS = re.compile(r"[^@\s<>,;:\"()]+@[^@\s<>,;:\"()/]+")
UNSTORABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


@lru_cache(maxsize=4096)
def owner_name(text: str) -> str:
    """A person's address or a team's name, in lower case. A team's URL gives its last part."""
    name = " ".join(text.lower().split())
    if len(name) > MAX_NAME_LENGTH or not name.isprintable():
        raise Refused(f"An owner is an e-mail address or a team's name of up to {MAX_NAME_LENGTH} characters.", "owner")
    if name.startswith(("http://", "https://")):
        name = name.rstrip("/").rpartition("/")[2]
    if len(addresses := ADDRESS.findall(name)) > 1:
        raise Refused(f"{text!r} names several people; a document has one owner.", "owner")
    return addresses[0] if addresses else name


def is_person(owner: str) -> bool:
    return "@" in owner and not owner.startswith("@")


def address(text: str) -> str:
    """A person's address, spelled as a document's owner would be."""
    if not ADDRESS.fullmatch(name := _name(text, "email")):
        raise Refused(f"{text[:200]!r} is not an e-mail address.", "email")
    return name


def team_name(text: str) -> str:
    if not (name := _name(text, "team")) or is_person(name):
        raise Refused(f"{text[:200]!r} is not a team's name, such as #platform.", "team")
    return name


def label(text: str, limit: int) -> str:
    """The name of a person or a token, on one line."""
    if len(name := " ".join(text.split())) > limit or UNSTORABLE.search(name):
        raise Refused(f"A name has up to {limit} characters, and no control characters.", "name")
    return name


def _name(text: str, field: str) -> str:
    try:
        return owner_name(text)
    except Refused:
        raise Refused(
            f"{text[:200]!r} is not one name of up to {MAX_NAME_LENGTH} printable characters.", field
        ) from None
