"""The documents that bear on some keys, as they stood at a revision. The cost follows the keys, not the register."""

from collections.abc import Iterable

from django.conf import settings
from django.db.models import Max
from django.db.models.expressions import RawSQL

from attest.core import bulk
from attest.documents import policies
from attest.documents.models import Link, Revision
from attest.retrieval import stored
from scoring.facts import Facts
from scoring.keys import canonical, with_chunks_cut
from scoring.snapshot import Snapshot


def about(keys: Iterable[str], revision: int, present: Snapshot) -> Snapshot:
    """Answers for these keys as the whole register would have. `present` is of that revision or later."""
    stored.check_known(revision)
    ids = {cut for key in keys for cut in with_chunks_cut(key)}
    ids |= _ever_claimed(set(map(canonical, ids)), present)
    documents, tried, families = list[Facts](), set[str](), {""}
    while ids:
        found = _as_they_stood(ids, revision)
        documents += found
        tried |= ids
        outgrown = {facts.family for facts in found if facts.version_state != "current"} - families
        families |= outgrown
        ids = ({one for facts in found for one in facts.superseded_by} | _ever_claimed(outgrown, present)) - tried
    return Snapshot(documents, policies.text(revision), revision, settings.ZONE)


def _ever_claimed(keys: set[str], present: Snapshot) -> set[str]:
    """The documents that have one of these as a URL, an alias or a family, or once had."""
    with present.lock:
        kinds = present.index.urls, present.index.aliases, present.index.families
        ids = {one for key in keys for claims in kinds for one in claims.of(key)}
    return ids.union(
        Link.objects.filter(kind=Link.Kind.FORMER, value__in=_among(keys)).values_list("document", flat=True)
    )


def _as_they_stood(ids: set[str], revision: int) -> list[Facts]:
    earlier = Revision.objects.filter(document__in=_among(ids), number__lte=revision)
    latest = Revision.objects.filter(id__in=earlier.values("document").annotate(last=Max("id")).values("last"))
    return [stored.decode(state) for state in latest.values_list("state", flat=True) if state]


def _among(keys: set[str]) -> RawSQL | list[str]:
    return bulk.among([key for key in keys if "\0" not in key])
