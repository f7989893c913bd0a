"""Puts another review date into a page's bytes, and the bytes into its file."""

import codecs
import os
import re
import shutil
import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from attest.core.errors import Refused
from attest.imports.checkout.date_spelling import respell
from attest.imports.readers.cells import format_cell
from attest.imports.readers.config import NO_CONFIG, Config
from attest.imports.readers.dates import DateOrder
from attest.imports.readers.decoding import decode
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.pages.keys import Key
from attest.imports.readers.pages.parts import split_page
from attest.imports.readers.values import parse_field

# Python would write these in the machine's byte order, or add a mark that the file lacks.
BIG_ENDIAN_MARKS = {"utf-16": codecs.BOM_UTF16_BE, "utf-32": codecs.BOM_UTF32_BE}
# What lies between a key's name and its value: quotes, the colon or equals sign, and a YAML tag such as `!!str`.
BEFORE_VALUE = r"""["']?[ \t]*[:=][ \t\xa0]*(?:!!\w+[ \t]+)?["']{0,3}[ \t]*"""
# TOML's parser does not return a bare date as it was typed.
TOML_DATE = r"\d{4}-\d\d-\d\d(?:[Tt ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:[Zz]|[+-]\d\d:\d\d)?)?"
# Each place that is tried costs a reading of the page.
MAX_PLACES = 20


class DateEdit(Struct, frozen=True):
    old_date: str
    new_date: str
    old_content: bytes
    new_content: bytes


def edit_date(
    path: str,
    content: bytes,
    key: Key,
    moment: datetime,
    order: DateOrder | None,
    encoding: str | None = None,
    config: Config = NO_CONFIG,
) -> DateEdit:
    """Return the page with the moment as the key's value, once it is seen to read so and to differ in nothing else.

    The key's name may also stand in a comment, a longer text or another table. Reading the result tells which is meant.
    """
    decoded = decode(content, encoding)
    old_keys = split_page(path, decoded.text, config).keys
    codec = _choose_codec(content, decoded.encoding)
    text = content.decode(codec)
    if text.encode(codec) != content:
        raise Refused(f"Saving it as {decoded.encoding} would change other bytes than the date's.")

    for place in islice(_build_pattern(key).finditer(text), MAX_PLACES):
        new_date = respell(place["date"], moment, order)
        new_text = text[: place.start("date")] + new_date + text[place.end("date") :]
        new_content = new_text.encode(codec)

        try:
            new_keys = split_page(path, decode(new_content, encoding).text, config).keys
        except Refused:
            continue
        new_key = _find_changed_key(old_keys, new_keys, key)
        if new_key:
            _check_reading(new_key, moment, order)
            return DateEdit(place["date"], new_date, content, new_content)

    if key.place != "front_matter":
        raise Refused(f"Its {key.name} cannot be changed alone, as in a table that is ruled to the date's width.")
    raise Refused(
        f"Its {key.name} cannot be changed alone. Write the date beside the key, on one line, with no anchor or alias."
    )


def save_edit(file: Path, edit: DateEdit) -> None:
    """Replace the file in one step, so that it is never half written."""
    descriptor, name = tempfile.mkstemp(dir=file.parent, prefix=".attest-", suffix=".partial")
    temporary_file = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(edit.new_content)
            stream.flush()
            os.fsync(descriptor)
        _copy_permissions(file, temporary_file)

        if file.read_bytes() != edit.old_content:
            raise Refused("Another program has just changed it.")
        temporary_file.replace(file)
    finally:
        temporary_file.unlink(missing_ok=True)


def _choose_codec(content: bytes, encoding: str) -> str:
    """Return a codec that keeps a byte-order mark as a character of the text."""
    name = codecs.lookup(encoding).name.removesuffix("-sig")
    if name not in BIG_ENDIAN_MARKS:
        return name
    return f"{name}-be" if content.startswith(BIG_ENDIAN_MARKS[name]) else f"{name}-le"


def _build_pattern(key: Key) -> re.Pattern[str]:
    value = re.escape(format_cell(key.value))
    if key.place != "front_matter":
        return re.compile(rf"(?<![^\W_])(?P<date>{value})(?![^\W_])")

    # `ms.date` may be `date` within `ms`.
    name = re.escape(key.name.rpartition(".")[2])
    return re.compile(rf"(?<![\w-]){name}{BEFORE_VALUE}(?P<date>{value}|{TOML_DATE})")


def _find_changed_key(old_keys: list[Key], new_keys: list[Key], key: Key) -> Key | None:
    """Return the key as it reads now, if its value is all that differs. A mapping that holds it differs with it."""
    if len(new_keys) != len(old_keys):
        return None

    pairs = zip(old_keys, new_keys, strict=True)
    changed_keys = [new for old, new in pairs if new != old and not key.name.startswith(f"{new.name}.")]
    if len(changed_keys) == 1 and replace(changed_keys[0], value=key.value) == key:
        return changed_keys[0]
    return None


def _check_reading(key: Key, moment: datetime, order: DateOrder | None) -> None:
    """Refuse a value that an import would take for another day, or for a later review."""
    options = ReadOptions(zone=moment.tzinfo or UTC)
    try:
        reviewed_at = parse_field("reviewed_at", key.value, options, order)["reviewed_at"]
    except Refused as error:
        raise Refused(f"{key.value!r} could not be read back. {error}") from None

    if options.local_date(reviewed_at) != moment.date() or reviewed_at > moment.replace(tzinfo=options.zone):
        raise Refused(f"{key.value!r} would not be read as that review.")


def _copy_permissions(original: Path, copy: Path) -> None:
    # In a container, the command often runs as root on someone else's files.
    if hasattr(os, "chown"):
        status = original.stat()
        with suppress(OSError):
            os.chown(copy, status.st_uid, status.st_gid)
    shutil.copymode(original, copy)
