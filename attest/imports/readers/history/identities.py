"""Which of a folder's pages is the one that the source gave earlier under each id."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from attest.imports.readers.history.files import GitFile
from attest.imports.versions.page_history import KnownPage


class Candidate(NamedTuple):
    """A page that has been at a path, and so may be the one that was imported from there."""

    record_id: str  # its present one
    git_file: GitFile
    path: str  # from the repository's root


def find_moves(candidates_by_id: Mapping[str, list[Candidate]], known: Mapping[str, KnownPage]) -> dict[str, str]:
    """Return the earlier id of each page that has moved since the last import, by its present id.

    An earlier id's candidates start with the page that has the id now, if there is one.
    """
    earlier_ids: defaultdict[str, list[str]] = defaultdict(list)
    for earlier_id, candidates in candidates_by_id.items():
        record_id = _choose_page(earlier_id, candidates, known[earlier_id].record.version)
        if record_id is not None and record_id != earlier_id:
            earlier_ids[record_id].append(earlier_id)

    # Of several, the one that has not left is the latest.
    moves = {}
    for record_id, ids in earlier_ids.items():
        moves[record_id] = min(ids, key=lambda earlier_id: known[earlier_id].record.gone)

    # A page that the source has given under its own id stays that document, unless another page takes that away.
    while True:
        staying = {record_id for record_id in moves.keys() - moves.values() if record_id in known}
        if not staying:
            return moves
        for record_id in staying:
            del moves[record_id]


def _choose_page(earlier_id: str, candidates: list[Candidate], version: str) -> str | None:
    """Where several pages have been at a path, the version that was imported from it tells which was there then."""
    for candidate in candidates:
        if candidate.git_file.has_been(candidate.path, version):
            return candidate.record_id
    # The version may never have been committed.
    return candidates[0].record_id if len(candidates) == 1 else None
