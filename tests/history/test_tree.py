from hashlib import sha256

from hypothesis import given
from hypothesis import strategies as st

from attest.history import signing
from attest.history.events import leaf_hash
from attest.history.models import LogEntry, Tile
from attest.history.proofs import tree
from tests.evidence import log


def naive(entries):
    """MTH, as section 2.1 of RFC 6962 defines it."""
    if len(entries) < 2:
        return sha256(b"\0" + entries[0] if entries else b"").digest()
    split = max(2**power for power in range(64) if 2**power < len(entries))
    return sha256(b"\1" + naive(entries[:split]) + naive(entries[split:])).digest()


@given(st.lists(st.binary(max_size=3), max_size=70))
def test_the_root_is_the_rfcs(entries):
    assert tree.compute_root(map(leaf_hash, entries)) == naive(entries)


@given(st.sets(st.integers(1, 100), max_size=6))
def test_subtrees_give_the_root_at_every_size_where_they_stop(stops):
    entries = [bytes([number]) for number in range(100)]
    frontier = tree.Frontier()
    for stop in sorted(stops):
        for start, size in tree.split_into_subtrees(frontier.size, stop):
            assert start == frontier.size and frontier.fits(size)
            frontier.add(naive(entries[start : start + size]), size)
        assert frontier.root() == naive(entries[:stop])


def test_the_live_logs_checkpoints_and_proofs_are_the_rfcs(db, monkeypatch):
    monkeypatch.setattr(signing, "TILE_SIZE", 4)
    log(40)
    entries = [body.encode() for body in LogEntry.objects.order_by("position").values_list("body", flat=True)]

    @given(st.integers(0, 40), st.sets(st.integers(0, 39), max_size=4))
    def holds(size, wanted):
        live = signing.Tree(size)
        shown = sorted(position for position in wanted if position < size)
        nodes = list(live.nodes(shown))
        assert live.checkpoint().root == naive(entries[:size])
        assert [node.start for node in nodes if node.shown] == shown
        assert [leaf for node in nodes for leaf in range(node.start, node.start + node.size)] == list(range(size))
        assert all(node.hash == naive(entries[node.start : node.start + node.size]) for node in nodes)

    holds()


def test_a_second_checkpoint_reads_only_the_newest_events(db, django_assert_max_num_queries):
    log(10 * signing.TILE_SIZE + 5)
    first = signing.Tree(10 * signing.TILE_SIZE + 5).checkpoint()
    with django_assert_max_num_queries(4):
        assert signing.Tree(first.size).checkpoint() == first
    Tile.objects.all().delete()
    assert signing.Tree(first.size).checkpoint() == first
