"""Reads one page, with its keys in any of the usual conventions."""

import os
from hashlib import sha1, sha256
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from attest.core.errors import Refused
from attest.imports.readers.config import NO_CONFIG, Config, normalize_name
from attest.imports.readers.decoding import decode
from attest.imports.readers.pages.front_matter import InvalidFrontMatter
from attest.imports.readers.pages.keys import Key, assign_keys_to_fields
from attest.imports.readers.pages.parts import split_page
from attest.imports.records import Problem

MAX_PAGE_BYTES = 64 * 1024 * 1024


class Page(Struct, frozen=True):
    path: str
    title: str = ""  # empty if it has none of its own
    version: str = ""
    keys: dict[str, Key] = {}  # by the field that each gives
    problem: Problem | None = None  # why the page could not be read
    blob: str = ""  # the id that Git gives to the file's bytes
    all_keys: dict[str, Key] = {}  # each that has a value, by its name as `normalize_name` spells it
    bad_lines: tuple[Problem, ...] = ()  # in front matter of which the rest was read
    lost_names: tuple[str, ...] = ()  # of the keys on those lines


def read_page(folder: Path, path: str, encoding: str | None = None, config: Config = NO_CONFIG) -> Page:
    """Read the page at `path` within `folder`. One that cannot be read has only its path and a problem."""
    try:
        data = _read_bytes(f"{folder}/{path}")
        page = parse_page(path, decode(data, encoding).text, config)
    except InvalidFrontMatter as error:
        return Page(path, problem=Problem(str(error), path, error.line))
    except Refused as error:
        return Page(path, problem=Problem(str(error), path, line=1))
    except OSError as error:
        return Page(path, problem=Problem(f"The file cannot be read: {error.strerror}.", path, line=1))
    return replace(page, blob=sha1(b"blob %d\0%b" % (len(data), data)).hexdigest())


def read_source(file: Path, encoding: str | None) -> str:
    return decode(_read_bytes(file), encoding).text


def parse_page(path: str, text: str, config: Config = NO_CONFIG) -> Page:
    parts = split_page(path, text, config)
    all_keys: dict[str, Key] = {}
    for key in parts.keys:
        name = normalize_name(key.name)
        # As in YAML, the last of front matter's keys counts.
        if key.value and (key.place == "front_matter" or name not in all_keys):
            all_keys[name] = key

    keys = assign_keys_to_fields(all_keys.values(), config)
    title_key = keys.pop("title", None)
    return Page(
        path,
        title=title_key.value if title_key and isinstance(title_key.value, str) else parts.heading,
        version=hash_body(parts.body),
        keys=keys,
        all_keys=all_keys,
        bad_lines=tuple(Problem(entry.message, path, entry.line) for entry in parts.bad_entries),
        lost_names=tuple(normalize_name(entry.key_name) for entry in parts.bad_entries),
    )


def hash_body(body: str) -> str:
    """Return a page's version. Only the body counts: a new owner or review date does not change what was reviewed."""
    return sha256(body.strip().encode()).hexdigest()[:12]


def _read_bytes(file: Path | str) -> bytes:
    # Without `pathlib` and a buffer, reading a folder takes a tenth less time.
    with open(file, "rb", buffering=0) as stream:  # noqa: PTH123
        if os.fstat(stream.fileno()).st_size > MAX_PAGE_BYTES:
            raise Refused(f"A page may be at most {MAX_PAGE_BYTES >> 20} MiB.")
        return stream.readall()
