"""Reads one Markdown page, in any of the usual front-matter conventions."""

import re
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from attest.core.errors import Refused
from attest.imports.readers import front_matter
from attest.imports.readers.decoding import decoded
from attest.imports.readers.front_matter import Key
from attest.imports.records import Problem

MAX_BYTES = 64 * 1024 * 1024
SUFFIX = re.compile(r"\.(?:md|markdown|mdx)(?:\.erb)?$", re.IGNORECASE)
# The keys that may give each field; the first that a page has wins. `lastReviewed` is `last_reviewed`.
KEYS = {
    "title": "title",
    "space": "space",
    "template": "template layout",
    "doc_class": "doc_class",
    "family": "family",
    "version_state": "version_state",
    "updated_at": "updated_at lastmod last_modified_at last_updated",
    "owner": "owner owners owner_slack ms.author",
    "approval_state": "approval_state status",
    "draft": "draft",
    "reviewed_at": "reviewed_at last_reviewed_on last_review_date last_reviewed reviewed_on reviewed ms.date",
    "reviewed_by": "reviewed_by",
    "review_interval": "review_interval review_in expiration_in_days ms.update_cycle",
    "next_review_on": "next_review_on next_review_date next_review",
    "superseded_by": "superseded_by replaced_by",
    "replaces": "replaces supersedes",
}
SEPARATORS = re.compile(r"[\s_-]")
SPELLINGS = {field: [SEPARATORS.sub("", name) for name in names.split()] for field, names in KEYS.items()}
HEADING = re.compile(r"^(?:(```|~~~).*|(#{1,6})[ \t]+(.+)|(\w.*)\n={3,}[ \t]*)$", re.MULTILINE)
TEMPLATE_CODE = re.compile(r"<%|\{\{|\{%|^\{.*\}$")


class Page(NamedTuple):
    """`keys` are by the field that they give. A page with a `problem` could not be read, and has none."""

    path: str
    title: str = ""
    version: str = ""
    keys: dict[str, Key] = {}
    problem: Problem | None = None


def read_page(folder: Path, path: str, encoding: str | None = None) -> Page:
    try:
        if (folder / path).stat().st_size > MAX_BYTES:
            raise Refused(f"A page may be at most {MAX_BYTES >> 20} MiB.")
        written, body = front_matter.split(decoded((folder / path).read_bytes(), encoding)[0])
    except (Refused, OSError) as error:
        message = f"The file cannot be read: {error.strerror}." if isinstance(error, OSError) else str(error)
        return Page(path, problem=Problem(message, path, getattr(error, "line", 1)))
    by_name = {SEPARATORS.sub("", key.name.lower()): key for key in written if key.value}
    keys = {field: by_name[name] for field, names in SPELLINGS.items() for name in reversed(names) if name in by_name}
    given = keys.pop("title").value if "title" in keys else ""
    title = given if given and isinstance(given, str) else _heading(body) or stem(path).rpartition("/")[2]
    # Of the body alone: a new owner or review date is not a change to what was reviewed.
    return Page(path, title, sha256(body.strip().encode()).hexdigest()[:12], keys)


def stem(path: str) -> str:
    return SUFFIX.sub("", path).removesuffix(".html")


def _heading(body: str) -> str:
    """The first heading of the highest level, leaving out code and templates."""
    fence, found = "", dict[int, str]()
    for mark, hashes, text, underlined in (match.groups() for match in HEADING.finditer(body[:20_000])):
        if mark and fence in ("", mark):
            fence = "" if fence else mark
        elif not fence and not TEMPLATE_CODE.search(heading := (text or underlined)[:500].strip()):
            found.setdefault(len(hashes or "#"), re.sub(r" (#+|\{#[\w-]+\})$", "", heading).strip())
    return found[min(found)] if found else ""
