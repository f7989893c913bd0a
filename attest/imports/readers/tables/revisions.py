"""Where a register has a row for each revision of a document, chooses the one that is in force."""

import re
from collections import defaultdict

from attest.core.plurals import join_first
from attest.imports.readers.cells import normalize_words
from attest.imports.records import Record

MAX_NAMED = 5
PREFIX = re.compile(r"^(?:version|revision|issue|rev|ver|v(?=\W*\d))\W*")
PART = re.compile(r"\d{1,18}|[a-z]+")


def choose_revisions(records: list[Record]) -> tuple[list[Record], list[str]]:
    """Return the records without other revisions, and a note that names those. Other repeats of an id stay."""
    if len({record.id for record in records}) == len(records):
        return records, []

    by_id = defaultdict(list)
    for record in records:
        by_id[record.id].append(record)

    kept = []
    descriptions = []
    for revisions in by_id.values():
        chosen = _choose(revisions) if len(revisions) > 1 else None
        if chosen is None:
            kept.extend(revisions)
        else:
            kept.append(chosen)
            others = ", ".join(_describe(other) for other in revisions[: MAX_NAMED + 1] if other is not chosen)
            descriptions.append(f"{chosen.id} from {_describe(chosen)}, not {others}")

    if not descriptions:
        return records, []
    return kept, [f"Of several revisions, the one in force is read: {join_first(descriptions, MAX_NAMED, '; ')}."]


def _choose(revisions: list[Record]) -> Record | None:
    """Return None if the rows may be different documents, or if nothing shows which of them counts."""
    versions = {revision.version for revision in revisions}
    has_versions = len(versions) == len(revisions) and "" not in versions

    best_standing = max(map(_rank_standing, revisions))
    best = [revision for revision in revisions if _rank_standing(revision) == best_standing]
    if len(best) == 1:
        return best[0] if has_versions or _have_one_title(revisions) else None
    if not has_versions or not _have_one_title(best):
        return None

    # Some count drafts A, B and issues 1, 2, and others the reverse, so letters do not compare with numbers.
    orders = [_rank_version(revision.version) for revision in best]
    if len({order[0][0] for order in orders}) > 1 or orders.count(max(orders)) > 1:
        return None
    return best[orders.index(max(orders))]


def _rank_standing(record: Record) -> int:
    if record.approval_state == "retired" or record.version_state == "superseded" or record.superseded_by:
        return 0
    if record.approval_state == "draft":
        return 1
    return 3 if record.approval_state == "approved" else 2


def _rank_version(version: str) -> list[tuple[bool, int, str]]:
    """Put 1.9 before 1.10, and Z before AA."""
    parts = PART.findall(PREFIX.sub("", version.lower())) or [""]
    return [(True, int(part), "") if part.isdigit() else (False, len(part), part) for part in parts]


def _have_one_title(records: list[Record]) -> bool:
    return len({normalize_words(record.title) for record in records}) == 1


def _describe(record: Record) -> str:
    return f"line {record.line} ({record.version[:40]})" if record.version else f"line {record.line}"
