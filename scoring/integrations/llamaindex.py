"""For LlamaIndex: a node postprocessor, to stand last in the list."""

from collections.abc import Callable
from typing import Any

from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import BaseNode, NodeWithScore, QueryBundle
from pydantic import Field

from scoring.client import Client
from scoring.facts import Facts
from scoring.integrations.hits import rerank_hits
from scoring.rerank import ScoreKind


class AttestPostprocessor(BaseNodePostprocessor):
    """`score_kind` describes the scores of the step before. `options` go to `Client.rerank`."""

    score_kind: ScoreKind
    top_n: int | None = None
    client: Client = Field(default_factory=Client, exclude=True, repr=False)
    key: str | Callable[[BaseNode], str] = "url"
    fetch_successor: Callable[[Facts], BaseNode | None] | None = Field(default=None, exclude=True)
    options: dict[str, Any] = {}

    @classmethod
    def class_name(cls) -> str:
        return "AttestPostprocessor"

    def _postprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        query = query_bundle.query_str if query_bundle else None
        best = rerank_hits(
            self.client,
            [found.node for found in nodes],
            keys=[self._get_key(found.node) for found in nodes],
            scores=[found.score for found in nodes],
            limit=self.top_n,
            fetch_successor=self.fetch_successor,
            options={"query": query, "score_kind": self.score_kind, **self.options},
        )
        return [NodeWithScore(node=ranked.hit, score=ranked.score) for ranked in best]

    def _get_key(self, node: BaseNode) -> object:
        if callable(self.key):
            return self.key(node)
        return node.metadata.get(self.key) or node.metadata.get("file_path") or node.ref_doc_id or node.node_id
