"""Works a report out once, so that every file that shows it has the same rows."""

import pickle
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

from attest.reports.kinds.catalogue import Report
from attest.reports.selection import Selection


def cache_rows(report: Report, selection: Selection, file: IO[bytes]) -> Report:
    """Writes the rows to an empty temporary file. Returns a report that reads them from there, as often as asked."""
    offsets = []
    for batch in report.batches(selection):
        offsets.append(file.tell())
        pickle.dump(batch, file)

    def read_rows(selection: Selection) -> Iterator[Any]:
        for offset in offsets:
            file.seek(offset)
            yield from pickle.load(file)

    return replace(report, rows=read_rows)
