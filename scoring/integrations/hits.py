"""Reranks a framework's own result objects."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from scoring.client import Client
from scoring.errors import Refused
from scoring.facts import Facts

Hit = TypeVar("Hit")


class RankedHit(NamedTuple, Generic[Hit]):
    hit: Hit
    score: float
    factor: float


def rerank_hits(
    client: Client,
    hits: Sequence[Hit],
    *,
    keys: Sequence[object],
    scores: Sequence[float | None],
    limit: int | None,
    fetch_successor: Callable[[Facts], Hit | None] | None,
    options: Mapping[str, Any],
) -> list[RankedHit[Hit]]:
    """Returns the best `limit` hits, best first. A successor is fetched only if it would be among them."""
    if limit is not None and limit < 0:
        raise Refused(f"The number of results to return cannot be negative, as {limit} is.")

    results = [(str(key), score) for key, score in zip(keys, scores, strict=True)]
    options = {**options, "add_successors": fetch_successor is not None}
    response = client.rerank(results, **options)

    best: list[RankedHit[Hit]] = []
    for ranked in response.results:
        if len(best) == limit:
            break

        hit = None
        if ranked.index is not None:
            hit = hits[ranked.index]
        elif fetch_successor is not None:
            successor = client.find(ranked.id)
            hit = fetch_successor(successor) if successor else None

        if hit is not None:
            best.append(RankedHit(hit=hit, score=ranked.score, factor=ranked.factor))
    return best
