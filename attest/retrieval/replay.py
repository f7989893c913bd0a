"""The documents that bear on some keys, as they stood at a revision. The cost follows the keys, not the register."""

from collections.abc import Iterable

from django.conf import settings

from attest.core import bulk
from attest.documents import policies, revisions
from attest.documents.models import FormerKey, Revision
from attest.retrieval import stored
from scoring.facts import Facts
from scoring.keys import stored_spellings, with_chunks_cut
from scoring.snapshot import Snapshot

# One round of queries takes about as long as reading this many documents with the whole register.
DOCUMENTS_PER_ROUND = 100
MIN_ROUNDS = 10


def load_for_keys(keys: Iterable[str], revision: int, present: Snapshot, source: str | None = None) -> Snapshot:
    """A snapshot that answers for these keys as the whole register would have.

    `present` is of that revision or a later one. With `source`, all of that source's pages bear on a key.
    """
    stored.check_known(revision)
    wanted = {cut for key in keys for cut in with_chunks_cut(key) if "\0" not in cut}
    wanted |= _documents_that_ever_had(stored_spellings(wanted), present)
    if source:
        wanted |= _pages_ever_in(source, present)

    # A rerank also needs their successors, and the other versions in their families.
    documents: list[Facts] = []
    loaded_ids: set[str] = set()
    loaded_families = {""}
    rounds_left = MIN_ROUNDS + len(present.index.documents) // DOCUMENTS_PER_ROUND
    while wanted:
        if not rounds_left:
            # A long chain that has been undone since shows only one link in each round.
            return stored.load(revision)
        rounds_left -= 1

        wanted |= _present_successors(wanted, loaded_ids, present)
        found = [stored.decode(state) for state in revisions.snapshots_at(revision, wanted)]
        documents += found
        loaded_ids |= wanted
        families = {facts.family for facts in found if facts.version_state != "current"} - loaded_families
        loaded_families |= families
        successors = {successor for facts in found for successor in facts.superseded_by}
        wanted = (successors | _documents_that_ever_had(families, present)) - loaded_ids
    return Snapshot(documents, policies.text(revision), revision, settings.ZONE)


def _pages_ever_in(source: str, present: Snapshot) -> set[str]:
    """The ids of the documents that have, or once had, a path in the source as their id or as an alias."""
    with present.lock:
        public_ids = set(present.index.pages_of(source).pages)
    if "\0" in source:
        return public_ids

    by_id = Revision.objects.filter(document__startswith=f"{source}/", state="")  # those that gave the id up
    by_alias = FormerKey.objects.filter(key__startswith=f"{source}/")
    return public_ids.union(by_id.values_list("document", flat=True), by_alias.values_list("document", flat=True))


def _present_successors(public_ids: set[str], loaded_ids: set[str], present: Snapshot) -> set[str]:
    """Where their chains lead today. Most led there then too, so one query reads them, not one for each link."""
    found: set[str] = set()
    to_visit = list(public_ids)
    with present.lock:
        while to_visit:
            facts = present.index.documents.get(to_visit.pop())
            successors = set(facts.superseded_by if facts else ()) - found - loaded_ids
            found |= successors
            to_visit.extend(successors)
    return found


def _documents_that_ever_had(keys: set[str], present: Snapshot) -> set[str]:
    """The ids of the documents that have one of these as a URL, an alias or a family, or once had."""
    # The snapshot first: a key that is given up between the two look-ups is then found in the second.
    public_ids: set[str] = set()
    with present.lock:
        for key in keys:
            public_ids.update(present.index.urls.of(key))
            public_ids.update(present.index.aliases.of(key))
            public_ids.update(present.index.families.of(key))
    return public_ids.union(FormerKey.objects.filter(key__in=bulk.among(keys)).values_list("document", flat=True))
