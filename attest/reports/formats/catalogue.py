"""The file formats that a report can be exported in."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from attest.reports.formats import bundle, csv_file, json_lines, printable, workbook
from attest.reports.kinds.catalogue import Report
from attest.reports.selection import Selection

FormatName = Literal["csv", "jsonl", "xlsx", "html", "bundle"]


@dataclass(frozen=True, kw_only=True)
class Format:
    label: str
    suffix: str
    content_type: str
    is_binary: bool = False
    # Takes the report, its selection and who exports it. It refuses when called, not once its bytes are being read.
    write: Callable[[Report, Selection, str], Iterator[bytes]]


FORMATS = {
    "csv": Format(
        label="CSV",
        suffix=".csv",
        content_type="text/csv; charset=utf-8",
        write=csv_file.write,
    ),
    "jsonl": Format(
        label="JSON Lines",
        suffix=".jsonl",
        content_type="application/jsonl",
        write=json_lines.write,
    ),
    "xlsx": Format(
        label="Workbook (xlsx), with a cover sheet",
        suffix=".xlsx",
        content_type="application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        is_binary=True,
        write=workbook.write,
    ),
    "html": Format(
        label="Printable page, with a cover sheet",
        suffix=".html",
        content_type="text/html; charset=utf-8",
        write=printable.write,
    ),
    "bundle": Format(
        label="Signed bundle, for an auditor to verify",
        suffix=".zip",
        content_type="application/zip",
        is_binary=True,
        write=bundle.write,
    ),
}
