"""A report as JSON Lines."""

from collections.abc import Iterator

import msgspec

from attest.history import reading
from attest.reports.kinds.catalogue import HISTORY, Report
from attest.reports.selection import Selection


def write(report: Report, selection: Selection, exported_by: str) -> Iterator[bytes]:
    """The history's lines are its stored bytes, as those are what was hashed."""
    if report is HISTORY:
        return reading.lines(selection.history())

    encoder = msgspec.json.Encoder()
    return (encoder.encode_lines(batch) for batch in report.batches(selection))
