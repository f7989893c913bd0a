"""No document may be its own successor."""

from collections.abc import Iterable, Mapping

from attest.core import bulk
from attest.core.errors import Refused
from attest.documents.models import Succession
from attest.documents.state import DocumentState


def check_no_cycle(
    public_id: str, successors: Iterable[str], unsaved: Mapping[str, DocumentState] | None = None
) -> None:
    """Follows the chains from `successors`. `unsaved` holds the documents that this write has changed so far."""
    unsaved = unsaved or {}
    seen: set[str] = set()
    reached = set(successors)
    while reached:
        if public_id in reached:
            raise Refused(f"{public_id!r} would be its own successor, directly or through a chain.", "superseded_by")
        seen |= reached

        stored_ids = [reached_id for reached_id in reached if reached_id not in unsaved]
        successions = Succession.objects.filter(document__public_id__in=bulk.among(stored_ids))
        following = set(successions.values_list("successor__public_id", flat=True))
        for reached_id in reached & unsaved.keys():
            following.update(unsaved[reached_id].superseded_by)
        reached = following - seen
