"""The history as a signed bundle: the chosen events, with the proof that they are in the log."""

from collections.abc import Iterator

from attest.history import reading, signing
from attest.history.proofs import bundle
from attest.reports.kinds.catalogue import Report
from attest.reports.selection import Selection


def write(report: Report, selection: Selection, exported_by: str) -> Iterator[bytes]:
    tree = signing.Tree(selection.head.length)
    entries = selection.history()
    # With no filter every position is claimed, so that an event which was removed from the log shows as missing.
    positions = reading.positions(entries) if selection.given_filters else range(tree.size)

    return bundle.write(
        events=reading.lines(entries),
        nodes=tree.nodes(positions),
        checkpoint=tree.checkpoint(),
        signer=signing.get_signer(),
        at=selection.clock.now,
        by=exported_by,
        filters=selection.given_filters,
    )
