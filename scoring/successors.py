"""Which documents take the place of one that is retired or superseded."""

from collections import deque

from scoring.facts import Facts
from scoring.index import Index


class SuccessorSearch:
    """Follows chains of successors. It visits each document once, however many chains lead there."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self._seen_ids: set[str] = set()
        self._seen_families: set[str] = set()

    def find(self, predecessor: Facts) -> list[Facts]:
        """Returns the successors that are not retired and that no earlier call returned, nearest first."""
        found = []
        queue = deque([predecessor])
        while queue:
            for document_id in self._list_direct_successors(queue.popleft()):
                successor = self.index.documents.get(document_id)
                if successor is None or document_id in self._seen_ids:
                    continue

                self._seen_ids.add(document_id)
                queue.append(successor)
                if not successor.retired:
                    found.append(successor)
        return found

    def _list_direct_successors(self, facts: Facts) -> tuple[str, ...]:
        """Returns the ids that a document names or, for an older version, those of its family's current members."""
        if facts.superseded_by:
            return facts.superseded_by
        if facts.version_state == "current" or facts.family in self._seen_families:
            return ()

        self._seen_families.add(facts.family)
        members = [self.index.documents[document_id] for document_id in self.index.families.of(facts.family)]
        return tuple(sorted(member.id for member in members if member.version_state == "current"))
