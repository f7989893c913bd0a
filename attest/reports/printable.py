"""A report as one HTML file that stands alone and is laid out for paper."""

from collections.abc import Iterator
from datetime import datetime
from html import escape
from typing import Any

from django.template.loader import render_to_string

from attest.core.template_tags import words
from attest.reports.catalogue import Report
from attest.reports.selection import Selection
from attest.reports.tables import Cover, batches

ROWS = "<!-- rows -->"
CODES = {"status", "status_after", "kind", "outcome", "via", "timing", "doc_class"}
PLAIN = {"id", "document", "actor_name", "schedule", "outcome"}
SHOWN_ELSEWHERE = {"reviewed_at", "reviewed_version", "last_review"}
LABELS = {
    "doc_class": "Class",
    "at": "When",
    "position": "Event",
    "actor": "Who",
    "title": "Document",
    "comment": "Comment and changes",
}


def write(report: Report, selection: Selection, cover: Cover) -> Iterator[bytes]:
    """The rows are joined here, as a template is too slow for a million of them."""
    labels = {name: LABELS.get(name) or words(name.removesuffix("_at").removesuffix("_on")) for name in report.columns}
    columns = [column.split() for column in report.printed]

    def text(name: str, value: Any) -> str:
        if isinstance(value, datetime):
            return selection.clock.local(value).isoformat(" ")[:16]
        return "Yes" if value is True else escape(words(value) if name in CODES else _plain(value))

    def cell(row: Any, names: list[str]) -> str:
        parts = []
        for name in names:
            if (value := getattr(row, name)) is None or value is False or value == ():
                continue
            if name == names[0]:
                parts.append(text(name, value))
            elif name == "after":
                parts.append(f"<small>{escape(_changes(row.before or {}, value))}</small>")
            elif value is True:
                parts.append(f"<small>{labels[name]}</small>")
            else:
                parts.append(f"<small>{'' if name in PLAIN else f'{labels[name]}: '}{text(name, value)}</small>")
        return f"<td>{''.join(parts)}</td>"

    context = {"report": report, "cover": cover, "headings": {names[0]: labels[names[0]] for names in columns}}
    top, _, bottom = render_to_string("reports/printable.html", context).partition(ROWS)
    yield top.encode()
    for batch in batches(report, selection):
        yield "".join(f"<tr>{''.join([cell(row, names) for names in columns])}</tr>\n" for row in batch).encode()
    yield bottom.encode()


def _changes(before: dict[str, Any], after: dict[str, Any]) -> str:
    return "\n".join(
        f"{words(name)}: {f'{_plain(before[name])} → ' if name in before else ''}{_plain(value)}"
        for name, value in after.items()
        if name not in SHOWN_ELSEWHERE
    )


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{name} {one}" for name, one in value.items()]
    if isinstance(value, list | tuple):
        value = ", ".join(map(str, value))
    return "none" if value in (None, "") else str(value)
