"""`attest.toml`, which says what Attest cannot know of a source. It serves pages and tables alike."""

import json
import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from pathlib import Path
from typing import get_args

from msgspec import Struct
from pathspec import GitIgnoreSpec

from attest.accounts.names import parse_owner
from attest.core.errors import Refused
from attest.imports.readers.cells import normalize_words
from scoring import toml_values
from scoring.errors import quote, report_key
from scoring.facts import ApprovalState
from scoring.toml_lines import join_keys, locate_refusal
from scoring.toml_syntax import parse_toml

FILE_NAME = "attest.toml"
MAX_BYTES = 256 * 1024
NAMES_CACHED = 1_000  # The pages of a folder share most of their keys.
IGNORE = "ignore"
# What a key or a column may hold.
FIELDS = (
    *("id", "url", "aliases", "title", "space", "path", "template", "doc_class", "version", "updated_at"),
    *("owner", "delegates", "approval_state", "reviewed_at", "reviewed_by", "review_interval", "next_review_on"),
    *("family", "version_state", "superseded_by", "replaces", "outcome", "comment", "document_id"),
)
STATES = (*get_args(ApprovalState), "needs_changes", "untracked")
BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")


class ConfigFile(Struct, frozen=True, forbid_unknown_fields=True):
    exclude: tuple[str, ...] = ()
    keys: dict[str, str] = {}
    states: dict[str, str] = {}
    owners: dict[str, str] = {}


class Exclusion(Struct, frozen=True):
    patterns: GitIgnoreSpec
    folder: str = ""  # the imported folder as seen from the file, if that lies above it: "docs/"


class Config(Struct, frozen=True):
    exclusions: tuple[Exclusion, ...] = ()
    keys: Mapping[str, str] = {}  # a field or `IGNORE`, by the name as `normalize_name` spells it
    states: Mapping[str, str] = {}  # one of `STATES`, by the word as `normalize_words` spells it
    owners: Mapping[str, str] = {}  # both as `parse_owner` spells them
    typed_keys: Mapping[str, str] = {}  # each name in `keys` as it was written

    def excludes(self, path: str) -> bool:
        """Takes a path within the imported folder. A pattern may start there, or beside the file."""
        return any(
            exclusion.patterns.match_file(path) or exclusion.patterns.match_file(exclusion.folder + path)
            for exclusion in self.exclusions
        )

    def find_field(self, name: str) -> str | None:
        """What a key or a heading is said to hold: a field, `IGNORE`, or None if the config is silent."""
        return self.keys.get(normalize_name(name)) if self.keys else None

    def list_keys(self, field: str, usual_names: Collection[str]) -> list[str]:
        """The keys that are said to hold a field, then those of its usual ones that are not said to hold another."""
        mapped = [name for name, mapped_field in self.keys.items() if mapped_field == field]
        return mapped + [name for name in usual_names if name not in self.keys]

    def over(self, other: "Config") -> "Config":
        return Config(
            exclusions=other.exclusions + self.exclusions,
            keys={**other.keys, **self.keys},
            states={**other.states, **self.states},
            owners={**other.owners, **self.owners},
            typed_keys={**other.typed_keys, **self.typed_keys},
        )


NO_CONFIG = Config()


@lru_cache(NAMES_CACHED)
def normalize_name(name: str) -> str:
    """Letter case and separators make no difference: “Last reviewed” is `lastReviewed`."""
    return normalize_words(name).replace(" ", "") or name.strip()


def format_line(name: str, value: str) -> str:
    """A line for one of the file's tables."""
    key = name if BARE_KEY.fullmatch(name) else json.dumps(name, ensure_ascii=False)
    return f'{key} = "{value}"'


def load_config(path: Path | None, given_text: str = "") -> Config:
    """The config for a folder or a table's file: what was given, over the files that lie with it.

    Those are the one in the folder, over the one in its repository's root.
    """
    config = NO_CONFIG
    if path is not None:
        folder = path.resolve() if path.is_dir() else path.resolve().parent
        for place in dict.fromkeys([_find_repository_root(folder), folder]):
            file = place / FILE_NAME
            if file.is_file():
                within = "" if place == folder else f"{folder.relative_to(place).as_posix()}/"
                config = parse_config(read_config_file(file), folder=within).over(config)
    return parse_config(given_text).over(config)


def read_config_file(file: Path) -> str:
    if file.stat().st_size > MAX_BYTES:
        raise Refused(f"{file.name} may be at most {MAX_BYTES >> 10} KiB long.", "config")
    try:
        return file.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise Refused(f"{file.name} must be saved as UTF-8.", "config") from None


def parse_config(text: str, folder: str = "") -> Config:
    if len(text) > MAX_BYTES or "\0" in text:
        raise Refused(f"{FILE_NAME} is text of at most {MAX_BYTES >> 10} KiB.", "config")
    try:
        table = parse_toml(text)
    except Refused as error:
        raise Refused(f"{FILE_NAME}: {error}", "config") from None

    try:
        return _build_config(toml_values.convert(table, ConfigFile, ""), folder)
    except Refused as error:
        raise Refused(f"{FILE_NAME}: {locate_refusal(error, text)}", "config") from None


def _find_repository_root(folder: Path) -> Path:
    for place in (folder, *folder.parents):
        if (place / ".git").exists():
            return place
    return folder


def _build_config(file: ConfigFile, folder: str) -> Config:
    with report_key("exclude"):
        patterns = GitIgnoreSpec.from_lines(pattern.replace("\\", "/").removeprefix("./") for pattern in file.exclude)

    owners = {}
    for name, owner in file.owners.items():
        with report_key(join_keys("owners", name)):
            owners[parse_owner(name)] = parse_owner(owner)

    return Config(
        exclusions=(Exclusion(patterns, folder),) if file.exclude else (),
        keys={normalize_name(name): field for name, field in _check_values(file.keys, "keys", (*FIELDS, IGNORE))},
        states={normalize_words(word): state for word, state in _check_values(file.states, "states", STATES)},
        owners=owners,
        typed_keys={normalize_name(name): name for name in file.keys},
    )


def _check_values(table: Mapping[str, str], key: str, choices: Collection[str]) -> list[tuple[str, str]]:
    items = []
    for name, typed in table.items():
        value = normalize_words(typed).replace(" ", "_")
        if value not in choices:
            nearest = toml_values.find_nearest(value, choices)
            hint = f"Did you mean {nearest}?" if nearest else f"It must be one of {', '.join(choices)}"
            raise Refused(f"{quote(typed)} means nothing here. {hint}", join_keys(key, name))
        items.append((name, value))
    return items
