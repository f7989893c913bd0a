"""For LangChain: a retriever over a vector store, and a compressor for any other retriever."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from langchain_core.callbacks import AsyncCallbackManagerForRetrieverRun, CallbackManagerForRetrieverRun, Callbacks
from langchain_core.cross_encoders import BaseCrossEncoder
from langchain_core.documents import BaseDocumentCompressor, Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import run_in_executor
from langchain_core.vectorstores import InMemoryVectorStore, VectorStore
from pydantic import BaseModel, ConfigDict, Field, PrivateAttr

from scoring.client import Client
from scoring.errors import Refused
from scoring.facts import Facts
from scoring.integrations import score_kinds
from scoring.integrations.hits import rerank_hits
from scoring.integrations.score_kinds import is_a
from scoring.rerank import KINDS, ScoreKind

SCORE_KEY = "relevance_score"


class _Search(NamedTuple):
    k: int  # how many documents to return
    store_kwargs: dict[str, Any]


class _Reranking(BaseModel):
    """`score_kind` describes the cross-encoder's scores if there is one. Leave it out where it can be detected.

    `source` names the source in Attest whose paths the keys may be. `options` go to `Client.rerank`.
    """

    model_config = ConfigDict(arbitrary_types_allowed=True)

    score_kind: ScoreKind | None = None
    source: str | None = None
    client: Client = Field(default_factory=Client, exclude=True, repr=False)
    key: str | Callable[[Document], str] = "source"
    cross_encoder: BaseCrossEncoder | None = None
    fetch_successor: Callable[[Facts], Document | None] | None = None
    options: dict[str, Any] = {}
    # Kept apart from `score_kind`, so that a retriever built from these fields with another store asks that store.
    _kind: ScoreKind = PrivateAttr()

    def model_post_init(self, context: Any) -> None:
        super().model_post_init(context)
        scorer = self._get_scorer()
        self._kind = score_kinds.choose(self.score_kind, _detect_score_kind(scorer), scorer)

    def _get_scorer(self) -> object:
        return self.cross_encoder

    def _rerank(
        self, query: str, documents: Sequence[Document], scores: Sequence[float | None], k: int | None
    ) -> list[Document]:
        if self.cross_encoder and documents:
            scores = self.cross_encoder.score([(query, document.page_content) for document in documents])

        best = rerank_hits(
            self.client,
            documents,
            keys=[self._get_key(document) for document in documents],
            scores=scores,
            limit=k,
            fetch_successor=self.fetch_successor,
            options={"query": query, "score_kind": self._kind, "source": self.source, **self.options},
        )

        reranked = []
        for ranked in best:
            metadata = ranked.hit.metadata | {SCORE_KEY: ranked.score} | ranked.metadata
            reranked.append(ranked.hit.model_copy(update={"metadata": metadata}))
        return reranked

    def _get_key(self, document: Document) -> object:
        if callable(self.key):
            return self.key(document)
        return document.metadata.get(self.key, document.id)


class AttestCompressor(_Reranking, BaseDocumentCompressor):
    """Scores come from the cross-encoder, else from `metadata["relevance_score"]`. With neither, use `rrf`."""

    k: int | None = None

    def compress_documents(
        self, documents: Sequence[Document], query: str, callbacks: Callbacks | None = None
    ) -> list[Document]:
        scores = [document.metadata.get(SCORE_KEY) for document in documents]
        return self._rerank(query, documents, scores, self.k)


class AttestRetriever(_Reranking, BaseRetriever):
    """Takes `fetch_k` documents from the store with their scores, reranks them, and returns `k`."""

    vectorstore: VectorStore
    k: int = 4
    fetch_k: int = 30
    search_kwargs: dict[str, Any] = {}

    def _get_scorer(self) -> object:
        return self.cross_encoder or self.vectorstore

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **kwargs: Any
    ) -> list[Document]:
        search = self._plan_search(kwargs)
        found = self.vectorstore.similarity_search_with_score(query, **search.store_kwargs)
        return self._rerank_found(query, found, search.k)

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **kwargs: Any
    ) -> list[Document]:
        search = self._plan_search(kwargs)
        found = await self.vectorstore.asimilarity_search_with_score(query, **search.store_kwargs)
        best: list[Document] = await run_in_executor(None, self._rerank_found, query, found, search.k)
        return best

    def _plan_search(self, call_kwargs: dict[str, Any]) -> _Search:
        kwargs = {"k": self.k} | self.search_kwargs | call_kwargs
        k = kwargs["k"]
        return _Search(k=k, store_kwargs=kwargs | {"k": max(k, self.fetch_k)})

    def _rerank_found(self, query: str, found: list[tuple[Document, float]], k: int) -> list[Document]:
        documents = [document for document, _ in found]
        scores = [score for _, score in found]
        if scores and not self.cross_encoder:
            self._check_score_kind(first=scores[0], last=scores[-1])
        return self._rerank(query, documents, scores, k)

    def _check_score_kind(self, first: float, last: float) -> None:
        """Stores disagree on what a score is, and the wrong kind would silently put the worst result first."""
        if KINDS[self._kind].is_better(last, first):
            likely_kind = "distance, l2 or squared_l2" if first < last else "similarity"
            message = f"This store's scores are not of the score_kind {self._kind}. Try {likely_kind}."
            raise Refused(message, "score_kind")


def _detect_score_kind(scorer: Any) -> ScoreKind | None:
    if isinstance(scorer, InMemoryVectorStore):
        return "similarity"
    if is_a(scorer, "langchain", "FAISS"):
        # Its `distance_strategy` may say COSINE while the index is Euclidean.
        return score_kinds.of_faiss_index(scorer.index)
    if is_a(scorer, "langchain", "Chroma"):
        return score_kinds.of_chroma_collection(scorer._collection)  # it has no public name
    if is_a(scorer, "langchain", "QdrantVectorStore") and scorer.retrieval_mode == "dense":
        return score_kinds.QDRANT_DISTANCES.get(scorer.distance.value)
    if is_a(scorer, "langchain", "HuggingFaceCrossEncoder"):
        return score_kinds.of_cross_encoder(scorer.client)
    return None
