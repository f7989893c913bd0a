"""One shape for every report, so that a terminal, a file and a page show the same thing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from django.conf import settings
from django.template.loader import render_to_string


@dataclass(frozen=True)
class Section:
    """The first `labels` columns hold text and the others numbers. `picture` is drawn in HTML only."""

    title: str
    note: str = ""
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    labels: int = 1
    picture: str = ""


def as_html(title: str, sections: Sequence[Section]) -> str:
    """A page that stands alone."""
    style = (settings.PACKAGE / "static/attest.css").read_text("utf-8")
    return render_to_string("tuning/report.html", {"title": title, "sections": sections, "style": style})


def as_text(sections: Sequence[Section]) -> str:
    parts = [(one.title, one.note, _table(one) if one.rows else "") for one in sections]
    return "\n\n".join("\n".join(filter(None, [_tame(title), _tame(note), table])) for title, note, table in parts)


def _table(section: Section) -> str:
    rows = [[_tame(cell) for cell in row] for row in (section.header, *section.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    layout = "".join(f"  {{:{'<' if n < section.labels else '>'}{width}}}" for n, width in enumerate(widths))
    return "\n".join(layout.format(*row).rstrip() for row in rows)


def _tame(text: str) -> str:
    """Ids and queries come from outside, and must not steer a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda control: repr(control[0])[1:-1], text)
