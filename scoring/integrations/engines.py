"""Queries that apply factors inside a search engine, with nothing written to its index.

Each takes `Client.non_neutral()`, and matches a field that holds Attest's document id. They weigh scores and leave out
retired documents as `rerank` does. They do not hand a superseded document's relevance to its successor.
"""

import math
from collections import defaultdict
from typing import Any

from scoring.messages import FactorsResponse
from scoring.rerank import KINDS, MIN_FACTOR

PAINLESS = "doc[params.field].empty ? _score : _score * params.weights.getOrDefault(doc[params.field].value, 1.0)"
# Sorting by a blended score would pass over the whole table, so the index finds the nearest rows first.
SQL = """
WITH nearest AS MATERIALIZED ({nearest})
SELECT nearest.*, (1 - distance) * power(coalesce(attest.weight, 1), sign(1 - distance)) AS score
FROM nearest LEFT JOIN unnest(%(attest_ids)s::text[], %(attest_weights)s::float8[]) AS attest (id, weight)
    ON attest.id = nearest.document_id
WHERE nearest.document_id IS NULL OR nearest.document_id <> ALL (%(attest_retired)s::text[])
ORDER BY score DESC, distance
"""


def opensearch_query(
    query: dict[str, Any],
    factors: FactorsResponse,
    field: str = "document_id",
    strength: float = KINDS["relevance"].strength,
) -> dict[str, Any]:
    """Wraps a BM25 query. `field` is a keyword field."""
    without_retired = {"bool": {"must": query, "must_not": {"terms": {field: factors.retired}}}}
    script = {"source": PAINLESS, "params": {"field": field, "weights": _compute_weights(factors, strength)}}
    return {"script_score": {"query": without_retired, "script": script}}


def qdrant_query(
    nearest: Any, factors: FactorsResponse, field: str = "document_id", strength: float = KINDS["similarity"].strength
) -> dict[str, Any]:
    """Returns arguments for `query_points`. `nearest` is a `Prefetch` on cosine or dot-product vectors."""
    from qdrant_client import models  # users of the other engines do not have it

    def match_any(ids: list[str]) -> models.FieldCondition:
        return models.FieldCondition(key=field, match=models.MatchAny(any=ids))

    ids_by_weight = defaultdict(list)
    for document_id, weight in _compute_weights(factors, strength).items():
        ids_by_weight[weight].append(document_id)

    # A condition counts as 1 or 0, so the sum is the logarithm of the point's own weight.
    terms = [{"mult": [math.log(weight), match_any(ids)]} for weight, ids in ids_by_weight.items()]
    log_weight = {"sum": [0.0, *terms]}
    # A negative score is divided by its weight.
    sign = {"div": {"left": "$score", "right": {"abs": "$score"}, "by_zero_default": 0.0}}
    formula: Any = {"mult": ["$score", {"exp": {"mult": [sign, log_weight]}}]}

    own_filter = [nearest.filter] if nearest.filter else None
    without_retired = models.Filter(must=own_filter, must_not=[match_any(factors.retired)])
    return {
        "prefetch": nearest.model_copy(update={"filter": without_retired}),
        "query": models.FormulaQuery(formula=formula),
    }


def pgvector_query(
    nearest: str, parameters: dict[str, Any], factors: FactorsResponse, strength: float = KINDS["distance"].strength
) -> tuple[str, dict[str, Any]]:
    """Returns a statement and its parameters, for psycopg. `nearest` selects `document_id` and a cosine `distance`."""
    weights = _compute_weights(factors, strength)
    attest_parameters = {
        "attest_ids": list(weights),
        "attest_weights": list(weights.values()),
        "attest_retired": factors.retired,
    }
    return SQL.format(nearest=nearest), parameters | attest_parameters


def _compute_weights(factors: FactorsResponse, strength: float) -> dict[str, float]:
    retired = set(factors.retired)

    weights = {}
    for document_id, factor in factors.factors.items():
        if document_id not in retired:
            weights[document_id] = max(factor, MIN_FACTOR) ** strength
    return weights
