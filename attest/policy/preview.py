"""What a policy says, and what putting it in force would change."""

import math
from collections.abc import Mapping
from datetime import timedelta
from difflib import unified_diff

from msgspec.structs import replace

from attest.core.charts import Series, line_chart
from attest.core.clock import clock
from attest.core.plurals import count_of
from attest.documents import policies, revisions, storage
from attest.policy.sections import Section
from scoring.analysis.movers import find_movers
from scoring.curves import Curve
from scoring.factor import factor
from scoring.facts import Facts
from scoring.policy import Policy, Profile

MOST_CURVES, STEPS, LONGEST_AGE = 12, 60, 36_500


def curves(policy: Policy, profile: Profile) -> list[Section]:
    """The lines are the factors of made-up documents, so they are drawn by the code that serves."""
    terms = {name: term for name in profile.classes if (term := profile.class_term(name))}
    if profile.every_class:
        terms["any other class" if terms else "every class"] = profile.every_class
    sections, states = [], profile.states
    if terms:
        days = 3 * max(term.plateau + term.span for term in terms.values())
        pages = {name: Facts(id="", doc_class=name) for name in list(terms)[:MOST_CURVES]}
        chart = _chart(policy, profile, pages, "updated_at", days, "Days since the last edit")
        header = "Class", "Half-life", "Mean lifetime", "Plateau", "Shape"
        rows = [(name, *_lengths(term), term.shape) for name, term in terms.items()]
        sections.append(Section("Documents with no review", "Lengths are in days.", header, rows, picture=chart))
    if profile.attestation.enabled:
        approved = Facts(id="", approval_state="approved")
        pages = {f"due in {due}": replace(approved, review_interval=due) for due in ("3 months", "6 months", "1 year")}
        chart = _chart(policy, profile, pages, "reviewed_at", 1095, "Days since the review")
        sections.append(Section("Reviewed documents", "A class with a larger boost keeps its own.", picture=chart))
    note = f"Retired: {states.retired:g}. Draft: {states.draft:g}. Needs changes: at most {states.needs_changes:g}."
    return [*sections, Section("States", note if states.enabled else "This profile ignores them.")]


def effect(policy: Policy) -> list[Section]:
    """Whose factors, classes and due dates would move today."""
    old = policies.current()
    pairs = (
        (one, storage.derive(one, policy) if policy.rules != old.rules else one) for one in revisions.latest_states()
    )
    moved = find_movers(() if policy == old else pairs, old, policy, clock())
    also = [
        f"Requests for the profile {name} would be refused." for name in old.profiles if name not in policy.profiles
    ]
    if moved.reclassed:
        also.append(f"{_documents(moved.reclassed)} would change class.")
    if moved.rescheduled:
        also.append(f"{_documents(moved.rescheduled)} would be due for review on another day.")
    besides = [Section("What else changes", " ".join(also))] if also else []
    if not moved.largest:
        return [Section("Whose factors move", "No factor would move today."), *besides]
    groups = sorted(moved.rising | moved.falling)
    counts = [(*group, f"{moved.rising[group]:,}", f"{moved.falling[group]:,}") for group in groups]
    note = f"Of {_documents(moved.documents)}, by their present class."
    largest = [(move.id, move.profile, f"{move.before:.3f}", f"{move.after:.3f}") for move in moved.largest]
    return [
        Section("Whose factors move", note, ("Profile", "Class", "Rise", "Fall"), counts, 2),
        Section("The largest moves", "", ("Document", "Profile", "Now", "Then"), largest, 2),
        *besides,
    ]


def difference(old: str, new: str) -> list[str]:
    """The changed lines, with one on each side."""
    lines = list(unified_diff(old.splitlines(), new.splitlines(), n=1, lineterm=""))
    return [" …" if line.startswith("@@") else line for line in lines[3:] if line != " "]


def _documents(count: int) -> str:
    return count_of(count, "document")


def _lengths(curve: Curve) -> list[str]:
    """A mean lifetime is that of an exponential; other shapes have only the distance at which they halve."""
    left = curve.value_at_scale
    halvings = math.log(0.5) / math.log(left)
    spans_to_half = {"exponential": halvings, "gaussian": halvings**0.5, "linear": 0.5 / (1 - left)}
    half_life = curve.span * spans_to_half[curve.shape]
    lifetime = _days(half_life / math.log(2)) if curve.shape == "exponential" else "–"
    return [_days(half_life), lifetime, _days(curve.plateau)]


def _days(days: float) -> str:
    return f"{days:,.0f}" if days >= 10 else f"{days:.2g}"


def _chart(policy: Policy, profile: Profile, pages: Mapping[str, Facts], field: str, days: float, label: str) -> str:
    now = clock()
    ages = sorted({round(min(max(days, 14), LONGEST_AGE) * step / STEPS) for step in range(STEPS + 1)})

    def at(page: Facts, age: int) -> float:
        return factor(replace(page, **{field: now.now - timedelta(age)}), policy, profile, now)

    series = [
        Series(name, [(age, at(page, age)) for age in ages], "line" if number < MOST_CURVES / 2 else "dashed")
        for number, (name, page) in enumerate(pages.items())
    ]
    return line_chart(f"The factor by {label.lower()}", series, y_text="{:.2f}".format, x_label=label)
