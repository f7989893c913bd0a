"""One shape for every report, so that a terminal, a file and a page show the same thing."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.conf import settings
from django.template.loader import render_to_string

from attest.core.terminal import escape_controls

COLUMN_GAP = "  "


@dataclass(frozen=True)
class Section:
    title: str
    note: str = ""
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    text_columns: int = 1  # the columns after these hold numbers, and are aligned to the right
    chart: str = ""  # shown in HTML only


def render_html(title: str, sections: Sequence[Section]) -> str:
    """Renders a page that stands alone."""
    style = (settings.PACKAGE / "static/attest.css").read_text("utf-8")
    return render_to_string("policy/report.html", {"title": title, "sections": sections, "style": style})


def render_text(sections: Sequence[Section]) -> str:
    return "\n\n".join(_render_section(section) for section in sections)


def _render_section(section: Section) -> str:
    lines = [escape_controls(section.title)]
    if section.note:
        lines.append(escape_controls(section.note))
    if section.rows:
        lines.extend(_render_table(section))
    return "\n".join(lines)


def _render_table(section: Section) -> list[str]:
    rows = []
    for row in [section.header, *section.rows]:
        rows.append([escape_controls(cell) for cell in row])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]

    lines = []
    for row in rows:
        line = ""
        for column, cell in enumerate(row):
            align = str.ljust if column < section.text_columns else str.rjust
            line += COLUMN_GAP + align(cell, widths[column])
        lines.append(line.rstrip())
    return lines
