"""The scoring policy, and how it is read from TOML."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import lru_cache
from importlib.resources import files
from typing import Annotated, Any

from msgspec import Meta, Struct

from scoring import intervals
from scoring.clock import Bucket, Clock
from scoring.curves import SCALE_KEYS, Curve, Length, Scale, Shape
from scoring.errors import InvalidPolicy, Refused, report_key
from scoring.facts import Facts, Status
from scoring.patterns import compile_pattern
from scoring.rules import Rule, check_class_names
from scoring.toml_lines import locate_refusal
from scoring.toml_syntax import parse_toml
from scoring.toml_values import check_keys, convert, find_nearest

# Stored policies are laid over this text, so changing a value in it needs a migration that keeps theirs.
DEFAULT_TOML = files("scoring").joinpath("default_policy.toml").read_text("utf-8")
DEFAULT_PROFILE = "default"
NO_FACTORS = "none"  # stands where a profile is named, for relevance alone
MAX_POLICY_LENGTH = 256 * 1024
MAX_PROFILES = 50

Multiplier = Annotated[float, Meta(ge=0.001, le=10)]
Table = dict[str, Any]


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of the policy. Unknown keys are refused."""


class Term(Curve, frozen=True, kw_only=True):
    """A term on `updated_at`: `1 + max_boost × curve`, or the curve itself where there is no `max_boost`."""

    max_boost: Annotated[float, Meta(gt=-1, le=10)] | None = None
    family_scoped: bool = False


class States(Settings, frozen=True):
    enabled: bool
    retired: Multiplier
    draft: Multiplier
    needs_changes: Multiplier


class Attestation(Settings, frozen=True):
    enabled: bool
    boost: Annotated[float, Meta(ge=0, le=10)]
    shape: Shape
    plateau: Length
    shortest_half_life: Scale
    longest_half_life: Scale
    half_life_if_never_due: Scale
    withdraw_when_changed: bool

    def __post_init__(self) -> None:
        if self.shortest_half_life > self.longest_half_life:
            raise ValueError("shortest_half_life is more than longest_half_life")


class Profile(Settings, frozen=True):
    bucket: Bucket
    states: States
    attestation: Attestation
    classes: dict[str, Term]
    distance: Curve
    use_classes: bool = True
    every_class: Term | None = None
    queries: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name, term in self.classes.items():
            with report_key(f"classes.{name}"):
                check_class_names([name])
            if term.max_boost is None:
                raise Refused("A class needs this key", f"classes.{name}.max_boost")

        for position, pattern in enumerate(self.queries):
            with report_key(f"queries[{position}]"):
                compile_pattern(pattern)

    def class_term(self, doc_class: str) -> Term | None:
        """Returns the class's own term, if it has one with any effect."""
        if not self.use_classes:
            return None

        term = self.classes.get(doc_class)
        if term is None or term.max_boost == 0:
            return None
        return term


class Review(Settings, frozen=True):
    interval: str
    class_intervals: dict[str, str]
    four_eyes: tuple[str, ...]

    def __post_init__(self) -> None:
        for position, name in enumerate(self.four_eyes):
            with report_key(f"four_eyes[{position}]"):
                check_class_names([name])

        with report_key("interval"):
            intervals.parse_interval(self.interval)

        for name, text in self.class_intervals.items():
            with report_key(f"class_intervals.{name}"):
                check_class_names([name])
                intervals.parse_interval(text)


class Policy(Settings, frozen=True):
    """A policy with nothing left out: every profile is whole."""

    review: Review
    profiles: dict[str, Profile]
    rules: tuple[Rule, ...] = ()

    def profile(self, name: str = DEFAULT_PROFILE) -> Profile:
        if name not in self.profiles:
            raise Refused(f"There is no profile {name[:80]!r}. The policy has: {', '.join(self.profiles)}.", "profile")
        return self.profiles[name]

    def profile_for(self, query: str | None) -> str:
        """Returns the name of the first profile with a pattern that occurs in the query."""
        if not query:
            return DEFAULT_PROFILE

        for name, profile in self.profiles.items():
            for pattern in profile.queries:
                if compile_pattern(pattern).search(query):
                    return name
        return DEFAULT_PROFILE

    def interval(self, facts: Facts) -> str:
        """Returns the document's own review interval, else that of its class, else the policy's."""
        if facts.review_interval:
            return facts.review_interval

        text = self.review.class_intervals.get(facts.doc_class, self.review.interval)
        return intervals.parse_interval(text)

    def due_on(self, facts: Facts, clock: Clock) -> date | None:
        if facts.reviewed_at is None:
            return facts.first_due_on if facts.in_force else None
        if facts.next_due_on:
            return facts.next_due_on

        reviewed_on = clock.local(facts.reviewed_at).date()
        return intervals.add_interval(reviewed_on, self.interval(facts))

    def status(self, facts: Facts, clock: Clock) -> Status:
        return facts.status(self.due_on(facts, clock), clock.today)


@lru_cache(maxsize=32)
def read_policy(text: str = DEFAULT_TOML) -> Policy:
    """Lays the text over the shipped policy, and each of its profiles over the result."""
    if len(text) > MAX_POLICY_LENGTH:
        raise InvalidPolicy("A policy may be at most 256 KiB long.")

    table = _overlay(tomllib.loads(DEFAULT_TOML), parse_toml(text))
    with _report_line(text):
        check_keys(table, [*Profile.__struct_fields__, *Policy.__struct_fields__], key="")
        review = convert(table.pop("review"), Review, "review")
        rules = convert(table.pop("rules", ()), tuple[Rule, ...], "rules")
        overrides = convert(table.pop("profiles"), dict[str, Table], "profiles")
        profiles = _read_profiles(table, overrides)
    return Policy(review=review, profiles=profiles, rules=rules)


def read_new_policy(text: str) -> Policy:
    """Reads a policy that someone proposes. It also refuses a mistake that a stored policy may hold."""
    policy = read_policy(text)

    patterns = {f"rules[{position}].title_pattern": rule.title_pattern for position, rule in enumerate(policy.rules)}
    for name, profile in policy.profiles.items():
        key = "queries" if name == DEFAULT_PROFILE else f"profiles.{name}.queries"
        patterns |= {f"{key}[{position}]": pattern for position, pattern in enumerate(profile.queries)}

    with _report_line(text):
        for key, pattern in patterns.items():
            if "\b" in pattern:
                raise Refused(r"Between double quotes, \b is a backspace. Put the pattern in single quotes", key)
    return policy


def _overlay(base: Table, override: Table) -> Table:
    """Merges two tables, at every depth."""
    merged = dict(base)

    # A curve has one scale, so an override that states it in any way replaces the way that the base states it.
    if any(key in override for key in SCALE_KEYS):
        for key in SCALE_KEYS:
            merged.pop(key, None)
        if "scale" not in override:
            merged.pop("value_at_scale", None)

    for key, value in override.items():
        if isinstance(value, dict) and isinstance(merged.get(key), dict):
            merged[key] = _overlay(merged[key], value)
        else:
            merged[key] = value
    return merged


def _read_profiles(defaults: Table, overrides: dict[str, Table]) -> dict[str, Profile]:
    if len(overrides) > MAX_PROFILES:
        raise Refused(f"A policy may have at most {MAX_PROFILES}", "profiles")

    profiles = {DEFAULT_PROFILE: convert(defaults, Profile, key="")}
    inherited = defaults | {"queries": ()}
    for name, override in overrides.items():
        key = f"profiles.{name}"
        if name == DEFAULT_PROFILE:
            raise Refused("The default profile's settings stand at the top level", key)
        if name == NO_FACTORS or not re.fullmatch(r"[\w-]{1,100}", name):
            raise Refused(f"A name has letters, digits, _ and -, and is not {NO_FACTORS!r}", key)

        profiles[name] = convert(_overlay(inherited, override), Profile, key)
    return profiles


@contextmanager
def _report_line(text: str) -> Iterator[None]:
    try:
        yield
    except Refused as error:
        raise locate_refusal(error, text, hint=_suggest_class(error.field or "")) from None


def _suggest_class(key: str) -> str:
    """Any name can be a class, so a misspelt one shows only as a new class that lacks its other keys."""
    match = re.search(r"(?:^|\.)classes\.([^.]+)(?:\.max_boost)?$", key)
    if match is None:
        return ""

    nearest = find_nearest(match[1], read_policy().profile().classes)
    return f" Did you mean the class {nearest}?" if nearest and nearest != match[1] else ""
