"""For LlamaIndex: a node postprocessor, to stand last in the list."""

import math
from collections.abc import Callable
from typing import Any

from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import BaseNode, NodeWithScore, QueryBundle
from llama_index.core.vector_stores import SimpleVectorStore
from pydantic import Field, PrivateAttr

from scoring.client import Client
from scoring.errors import Refused
from scoring.facts import Facts
from scoring.integrations import score_kinds
from scoring.integrations.hits import RankedHit, rerank_hits
from scoring.integrations.score_kinds import is_a
from scoring.rerank import ScoreKind


class AttestPostprocessor(BaseNodePostprocessor):
    """Give `scored_by`, the vector store or the reranker whose scores arrive, or else their `score_kind`.

    `source` names the source in Attest whose paths the keys may be. `options` go to `Client.rerank`.
    """

    score_kind: ScoreKind | None = None
    scored_by: Any = Field(default=None, exclude=True, repr=False)
    source: str | None = None
    top_n: int | None = None
    client: Client = Field(default_factory=Client, exclude=True, repr=False)
    key: str | Callable[[BaseNode], str] = "url"
    fetch_successor: Callable[[Facts], BaseNode | None] | None = Field(default=None, exclude=True)
    options: dict[str, Any] = {}
    # Kept apart from `score_kind`, which is saved while `scored_by` is not.
    _kind: ScoreKind = PrivateAttr()

    @classmethod
    def class_name(cls) -> str:
        return "AttestPostprocessor"

    def model_post_init(self, context: Any) -> None:
        super().model_post_init(context)
        if self.score_kind and self.scored_by is not None:
            raise Refused("Give either scored_by or score_kind, not both.", "score_kind")
        self._kind = score_kinds.choose(self.score_kind, _detect_score_kind(self.scored_by), self.scored_by)

    def _postprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        query = query_bundle.query_str if query_bundle else None
        scores = [found.score for found in nodes]

        # ChromaVectorStore turns each distance d into exp(−d).
        is_exponential = is_a(self.scored_by, "llama_index", "ChromaVectorStore")
        if is_exponential:
            scores = [_undo_exponential(score) for score in scores]

        best = rerank_hits(
            self.client,
            [found.node for found in nodes],
            keys=[self._get_key(found.node) for found in nodes],
            scores=scores,
            limit=self.top_n,
            fetch_successor=self.fetch_successor,
            options={"query": query, "score_kind": self._kind, "source": self.source, **self.options},
        )

        reranked = []
        for ranked in best:
            score = math.exp(-ranked.score) if is_exponential else ranked.score
            reranked.append(NodeWithScore(node=_copy_with_metadata(ranked), score=score))
        return reranked

    def _get_key(self, node: BaseNode) -> object:
        if callable(self.key):
            return self.key(node)
        return node.metadata.get(self.key) or node.metadata.get("file_path") or node.ref_doc_id or node.node_id


def _detect_score_kind(scorer: Any) -> ScoreKind | None:
    if isinstance(scorer, SimpleVectorStore):
        return "similarity"
    if is_a(scorer, "llama_index", "FaissVectorStore"):
        return score_kinds.of_faiss_index(scorer.client)
    if is_a(scorer, "llama_index", "ChromaVectorStore"):
        return score_kinds.of_chroma_collection(scorer.client)
    if is_a(scorer, "llama_index", "SentenceTransformerRerank"):
        return score_kinds.of_cross_encoder(scorer._model)  # it has no public name
    return None


def _undo_exponential(score: float | None) -> float | None:
    if score is None:
        return None
    # Far enough away, the exponential is rounded to 0.
    return -math.log(max(score, math.ulp(0)))


def _copy_with_metadata(ranked: RankedHit[BaseNode]) -> BaseNode:
    """LlamaIndex puts metadata into the prompt unless it is excluded. Only the label is meant for the model."""
    node = ranked.hit
    metadata = ranked.metadata
    not_for_model = metadata.keys() - {"attest_label"}
    changes = {
        "metadata": node.metadata | metadata,
        "excluded_llm_metadata_keys": sorted({*node.excluded_llm_metadata_keys, *not_for_model}),
        "excluded_embed_metadata_keys": sorted({*node.excluded_embed_metadata_keys, *metadata}),
    }
    copy: BaseNode = node.model_copy(update=changes)
    return copy
