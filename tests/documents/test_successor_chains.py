"""The work that a chain of successors takes is counted in queries and in documents visited."""

from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from hypothesis import given, settings
from hypothesis import strategies as st

from attest.core.errors import Refused
from attest.documents import successors
from attest.documents.actions import reviews
from attest.documents.models import Succession
from attest.documents.state import DocumentState
from attest.history.events import OPERATOR
from attest.history.log import head
from attest.retrieval import replay, stored
from scoring.messages import RerankRequest
from scoring.rerank import Result
from tests import importing, make

pytestmark = pytest.mark.django_db


def import_links(folder, links):
    rows = "".join(f"p{old},{'' if new is None else f'p{new}'}\n" for old, new in links.items())
    importing.attest("import", importing.write(folder / "chain.csv", f"id,superseded_by\n{rows}"))


def chain(links):
    return {number: number + 1 for number in range(links)} | {links: None}


def replay_from_the_start(revision):
    """Returns the ids in the answer, and the number of queries."""
    present = stored.load()
    request = RerankRequest(results=[Result("p0", 1)], add_successors=True)
    with CaptureQueriesContext(connection) as queries:
        answer = replay.load_for_keys(request.keys, revision, present).answer(request)
    return [result.id for result in answer.results], len(queries)


@pytest.fixture
def steps(monkeypatch):
    """The documents from which each step of a search for a cycle went on."""
    taken = []
    for name in ("_find_successors", "_find_predecessors"):
        find = getattr(successors, name)
        monkeypatch.setattr(successors, name, lambda ids, *rest, find=find: taken.extend(ids) or find(ids, *rest))
    return taken


def test_a_chain_of_10_000_is_imported_and_replayed_in_few_queries(tmp_path, steps):
    with CaptureQueriesContext(connection) as queries:
        import_links(tmp_path, chain(10_000))
    assert len(queries) < 400 and len(steps) < 100

    ids, query_count = replay_from_the_start(head().revision)
    assert ids == ["p10000"] and query_count < 10


def test_a_chain_that_was_turned_round_takes_linear_work_and_still_replays(tmp_path, steps):
    import_links(tmp_path, chain(200))
    before = head().revision
    import_links(tmp_path, {0: None} | {number + 1: number for number in range(200)})
    assert make.stored("p200").superseded_by == ("p199",)
    assert len(steps) <= 2 * 200

    ids, query_count = replay_from_the_start(before)
    assert ids == ["p200"] and query_count < 30


@pytest.mark.parametrize("order", [list, reversed])
def test_a_review_adds_a_link_at_either_end_in_constant_work(order, steps):
    make.documents(*(DocumentState(id=f"p{number}") for number in range(31)))
    for number in order(range(30)):
        steps.clear()
        reviews.review(f"p{number}", "retire", superseded_by=[f"p{number + 1}"], actor=OPERATOR)
        assert len(steps) <= 2

    with pytest.raises(Refused, match="its own successor"):
        reviews.review("p30", "retire", superseded_by=["p0"], actor=OPERATOR)


IDS = st.sampled_from("abcdefg")


def has_cycle(links):
    try:
        TopologicalSorter(links).prepare()
    except CycleError:
        return True
    return False


@settings(max_examples=60)
@given(st.permutations("abcdefg"), st.dictionaries(IDS, st.sets(IDS, max_size=2), min_size=4))
def test_a_link_is_refused_exactly_if_it_closes_a_cycle_with_stored_and_unsaved_ones(order, changes):
    links = {old: {new} for old, new in pairwise(order)} | {order[-1]: set()}
    unsaved, predecessors = {}, {}
    with transaction.atomic():
        make.documents(*(DocumentState(id=old, superseded_by=tuple(new)) for old, new in links.items()))
        for old, new in changes.items():
            if has_cycle(links | {old: new}):
                with pytest.raises(Refused):
                    successors.check_no_cycle(old, new, unsaved, predecessors)
                continue

            successors.check_no_cycle(old, new, unsaved, predecessors)
            links[old] = new
            unsaved[old] = DocumentState(id=old, superseded_by=tuple(new))
            for successor in new:
                predecessors.setdefault(successor, []).append(old)
        transaction.set_rollback(True)


def test_an_import_leaves_out_one_link_of_a_ring(tmp_path):
    table = importing.write(
        tmp_path / "ring.csv", "id,superseded_by\n" + "".join(f"p{n},p{(n + 1) % 9}\n" for n in range(9))
    )
    assert "its own successor" in importing.attest("import", table, status=1).output
    assert Succession.objects.count() == 8
