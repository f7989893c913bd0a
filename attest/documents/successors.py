"""No document may be its own successor."""

from collections.abc import Collection, Iterable, Mapping

from attest.core import bulk
from attest.core.errors import Refused
from attest.documents.models import Succession
from attest.documents.state import DocumentState


def check_no_cycle(
    public_id: str,
    successors: Iterable[str],
    unsaved: Mapping[str, DocumentState] | None = None,
    unsaved_predecessors: Mapping[str, Collection[str]] | None = None,
) -> None:
    """Searches forwards from `successors` and backwards from the document, in turns, until the two meet or one ends.

    So a link at either end of a chain costs the same however long that is. `unsaved` holds the documents that this
    write has changed so far, and `unsaved_predecessors` the ids of those among them that name each successor.
    """
    later = set(successors)
    earlier = {public_id}
    later_frontier = set(later)
    earlier_frontier = set(earlier)
    while later_frontier and earlier_frontier:
        if not (later_frontier.isdisjoint(earlier) and earlier_frontier.isdisjoint(later)):
            raise Refused(f"{public_id!r} would be its own successor, directly or through a chain.", "superseded_by")

        if len(later) <= len(earlier):
            later_frontier = _find_successors(later_frontier, unsaved or {}) - later
            later |= later_frontier
        else:
            earlier_frontier = _find_predecessors(earlier_frontier, unsaved or {}, unsaved_predecessors or {}) - earlier
            earlier |= earlier_frontier


def _find_successors(public_ids: set[str], unsaved: Mapping[str, DocumentState]) -> set[str]:
    stored_ids = [public_id for public_id in public_ids if public_id not in unsaved]
    successions = Succession.objects.filter(document__public_id__in=bulk.among(stored_ids))
    found = set(successions.values_list("successor__public_id", flat=True))
    for public_id in public_ids.difference(stored_ids):
        found.update(unsaved[public_id].superseded_by)
    return found


def _find_predecessors(
    public_ids: set[str], unsaved: Mapping[str, DocumentState], unsaved_predecessors: Mapping[str, Collection[str]]
) -> set[str]:
    successions = Succession.objects.filter(successor__public_id__in=bulk.among(public_ids))
    stored_ids = successions.values_list("document__public_id", flat=True)
    found = {public_id for public_id in stored_ids if public_id not in unsaved}
    for public_id in public_ids:
        found.update(unsaved_predecessors.get(public_id, ()))
    return found
