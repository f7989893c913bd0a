"""Small, crowded registers for property tests: keys collide, families overlap and documents come and go."""

from datetime import UTC, datetime, timedelta

from hypothesis import strategies as st

from attest.documents.state import DocumentState
from scoring.messages import FactorsRequest, RerankRequest
from scoring.rerank import KINDS, Result

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
IDS = ["a", "b", "a#1", "c", "https://x.example/d"]
URLS = ["https://x.example/d", "http://X.example/e/", "https://x.example/e", "https://x.example/f#top", "old", "b#2"]
KEYS = [key + chunk for key in (*IDS, *URLS, "nobody") for chunk in ("", "#c1")]
moments = st.none() | st.integers(-50, 20_000).map(lambda hours: NOON - timedelta(hours=hours))


def _documents(document_id):
    later = IDS[IDS.index(document_id) + 1 :] or ["missing"]
    return st.builds(
        DocumentState,
        id=st.just(document_id),
        url=st.sampled_from(["", *URLS]),
        aliases=st.lists(st.sampled_from([*URLS, "b"]), max_size=2).map(tuple),
        given_class=st.sampled_from(["", "pricing", "draft"]),
        updated_at=moments,
        reviewed_at=moments,
        family=st.sampled_from(["", "f", "g"]),
        version_state=st.sampled_from(["current", "superseded"]),
        approval_state=st.sampled_from([None, "draft", "approved", "retired"]),
        superseded_by=st.just(()) | st.lists(st.sampled_from(later), max_size=2, unique=True).map(tuple),
    )


# A step gives some ids a new document, or None to forget them.
steps = st.fixed_dictionaries({}, optional={one: _documents(one) | _documents(one) | st.none() for one in IDS})
histories = st.lists(steps, min_size=2, max_size=4)
_keys = st.sampled_from(KEYS)
_common = {
    "as_of": st.sampled_from(["2026-03-01", "2026-06-30T23:30:00-04:00"]),
    "profile": st.sampled_from([None, "recent", "global_boost"]),
    "explain": st.booleans(),
}
requests = st.builds(FactorsRequest, ids=st.lists(_keys, min_size=1, max_size=8), **_common) | st.builds(
    RerankRequest,
    results=st.lists(st.builds(Result, _keys, st.floats(0, 1), st.none() | st.floats(0, 30)), min_size=1, max_size=6),
    score_kind=st.sampled_from(list(KINDS)),
    add_successors=st.booleans(),
    retired=st.sampled_from(["drop", "demote"]),
    **_common,
)
