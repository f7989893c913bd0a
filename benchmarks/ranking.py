"""Ranking quality on the PEPs and EIPs: `python -m benchmarks.ranking CORPORA`. docs/ranking.md has the method.

Needs bm25s and sentence-transformers for the first run. Their result lists are then kept in the user's cache folder.
"""

import random
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from hashlib import sha256
from itertools import chain
from operator import attrgetter
from pathlib import Path
from statistics import median
from typing import Any

import click
import msgspec
from msgspec.structs import replace
from platformdirs import user_cache_path

from scoring.facts import Facts
from scoring.messages import RerankRequest
from scoring.rerank import Result
from scoring.snapshot import Snapshot

TODAY = datetime(2026, 8, 22, tzinfo=UTC)
DEPTH = 30
MAX_TOKENS = 256
MAX_DRAFTS = 250
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
SCORE_KINDS = {"BM25": "relevance", "Cosine": "similarity", "Cross-encoder": "logit"}  # by retriever
STRENGTHS = (0, 1, 2, 3, 5, 8, 12, 20)
COLUMNS = "Superseded, top 1 | Approved, top 1 | Draft, top 3"

ResultsByTitle = dict[str, list[Result]]
Method = Callable[[list[Result]], list[str]]  # turns a retriever's results into ids, best first


class Page(Facts, frozen=True, kw_only=True):
    title: str
    text: str | None = None


class Query(msgspec.Struct, frozen=True):
    """A search for a title. It succeeds if one of the right ids is among the first `within` results."""

    title: str
    right_ids: set[str]
    within: int = 1


def make_queries(pages: list[Page]) -> dict[str, list[Query]]:
    pages_by_id = {page.id: page for page in pages}

    superseded = []
    for page in pages:
        live_ids = find_live_ids(page, pages_by_id)
        if page.retired and live_ids:
            superseded.append(Query(page.title, live_ids))

    approved = [page for page in pages if page.approval_state == "approved"]
    drafts = [page for page in pages if page.approval_state == "draft"]
    drafts = random.Random(1).sample(drafts, min(len(drafts), MAX_DRAFTS))

    return {
        "superseded": superseded,
        "approved": [Query(page.title, {page.id}) for page in approved],
        "draft": [Query(page.title, {page.id}, within=3) for page in drafts],
    }


def find_live_ids(page: Page, pages_by_id: dict[str, Page]) -> set[str]:
    """Returns the page's own id or, if it is retired, those at the ends of its chains of successors."""
    if not page.retired:
        return {page.id}

    live_ids = set()
    for successor_id in page.superseded_by:
        if successor_id in pages_by_id:
            live_ids |= find_live_ids(pages_by_id[successor_id], pages_by_id)
    return live_ids


def search(pages: list[Page], titles: list[str]) -> dict[str, ResultsByTitle]:
    """Finds each title's best pages by BM25 and by cosine, and scores the latter again with the cross-encoder."""
    # A run that finds the results in the cache does not need these installed.
    import bm25s
    import torch
    from sentence_transformers import CrossEncoder, SentenceTransformer

    def collect(positions: Iterable[Iterable[int]], scores: Iterable[Iterable[float]]) -> ResultsByTitle:
        results_by_title = {}
        for title, title_positions, title_scores in zip(titles, positions, scores, strict=True):
            found = zip(title_positions, title_scores, strict=True)
            results = [Result(pages[position].id, float(score)) for position, score in found]
            results_by_title[title] = sorted(results, key=attrgetter("score"), reverse=True)
        return results_by_title

    texts = [f"{page.title}. {page.text or ''}" for page in pages]

    bm25 = bm25s.BM25()
    bm25.index(bm25s.tokenize(texts))
    bm25_positions, bm25_scores = bm25.retrieve(bm25s.tokenize(titles), k=DEPTH)

    embedder = SentenceTransformer(EMBEDDER)
    similarities = embedder.similarity(embedder.encode(titles), embedder.encode(texts))
    cosines, nearest = similarities.topk(DEPTH)

    pairs = []
    for title, positions in zip(titles, nearest, strict=True):
        pairs.extend((title, texts[position]) for position in positions)
    cross_encoder = CrossEncoder(CROSS_ENCODER, max_length=MAX_TOKENS, activation_fn=torch.nn.Identity())
    logits = cross_encoder.predict(pairs, show_progress_bar=True).reshape(-1, DEPTH)

    return {
        "BM25": collect(bm25_positions, bm25_scores),
        "Cosine": collect(nearest, cosines),
        "Cross-encoder": collect(nearest, logits),
    }


def make_reranker(snapshot: Snapshot, retriever: str, **options: Any) -> Method:
    def rerank(results: list[Result]) -> list[str]:
        as_of = TODAY.date().isoformat()
        request = RerankRequest(results=results, score_kind=SCORE_KINDS[retriever], as_of=as_of, **options)
        return [result.id for result in snapshot.rerank(request).results]

    return rerank


class Corpus:
    def __init__(self, path: Path) -> None:
        content = path.read_bytes()
        self.pages = msgspec.json.Decoder(Page).decode_lines(content)
        self.queries = make_queries(self.pages)
        self.snapshot = Snapshot(self.pages)
        self.results = self._load_results(content)

    def make_methods(self, retriever: str) -> dict[str, Method]:
        approved_ids = {page.id for page in self.pages if page.approval_state == "approved"}
        return {
            "Relevance alone": lambda results: [result.id for result in results],
            "Global boost": make_reranker(self.snapshot, retriever, profile="global_boost"),
            "Approved only": lambda results: [result.id for result in results if result.id in approved_ids],
            "Attest": make_reranker(self.snapshot, retriever),
            "Attest, successors added": make_reranker(self.snapshot, retriever, add_successors=True),
        }

    def measure(self, retriever: str, method: Method, queries: list[Query]) -> float:
        """Returns the percentage of the queries that succeed."""
        successes = 0
        for query in queries:
            ranked_ids = method(self.results[retriever][query.title])
            if query.right_ids.intersection(ranked_ids[: query.within]):
                successes += 1
        return 100 * successes / len(queries)

    def measure_method(self, retriever: str, method: Method) -> list[float]:
        return [self.measure(retriever, method, queries) for queries in self.queries.values()]

    def measure_strength(self, strength: float) -> list[float]:
        """Adds drafts in first place, and the other approved titles once a tenth of those pages are attested today."""
        retriever = "Cross-encoder"
        method = make_reranker(self.snapshot, retriever, strength=strength, add_successors=True)
        drafts_first = [replace(query, within=1) for query in self.queries["draft"]]

        approved = self.queries["approved"]
        attested_ids = set()
        for query in random.Random(1).sample(approved, len(approved) // 10):
            attested_ids |= query.right_ids
        unattested = [query for query in approved if query.right_ids - attested_ids]

        pages = [replace(page, reviewed_at=TODAY) if page.id in attested_ids else page for page in self.pages]
        method_after_reviews = make_reranker(Snapshot(pages), retriever, strength=strength, add_successors=True)

        return [
            *self.measure_method(retriever, method),
            self.measure(retriever, method, drafts_first),
            self.measure(retriever, method_after_reviews, unattested),
        ]

    def measure_median_lead(self) -> float:
        """Returns the median lead of the cross-encoder's first logit over its second."""
        return median(results[0].score - results[1].score for results in self.results["Cross-encoder"].values())

    def _load_results(self, content: bytes) -> dict[str, ResultsByTitle]:
        """Returns each retriever's results, from the cache if it has them for this corpus and these settings."""
        all_queries = chain.from_iterable(self.queries.values())
        titles = sorted({query.title for query in all_queries})

        settings = (titles, DEPTH, MAX_TOKENS, EMBEDDER, CROSS_ENCODER)
        digest = sha256(content + repr(settings).encode()).hexdigest()
        cache = user_cache_path("attest", ensure_exists=True) / f"ranking-{digest[:16]}.json"
        if not cache.exists():
            cache.write_bytes(msgspec.json.encode(search(self.pages, titles)))
        return msgspec.json.decode(cache.read_bytes(), type=dict[str, ResultsByTitle])


def format_figures(figures: Iterable[float]) -> str:
    return " / ".join(f"{figure:.1f}" for figure in figures)


def print_row(labels: list[str], figures_by_corpus: list[list[float]]) -> None:
    cells = [format_figures(column) for column in zip(*figures_by_corpus, strict=True)]
    click.echo(f"| {' | '.join(labels + cells)} |")


def print_query_counts(corpora: list[Corpus]) -> None:
    parts = []
    for kind in corpora[0].queries:
        counts = " / ".join(str(len(corpus.queries[kind])) for corpus in corpora)
        parts.append(f"{kind} {counts}")
    click.echo(f"Per cent, PEPs / EIPs. Queries: {', '.join(parts)}.")


def print_methods(corpora: list[Corpus]) -> None:
    click.echo(f"| Scores | Method | {COLUMNS} |")
    click.echo("|---|---|--:|--:|--:|")
    for retriever in SCORE_KINDS:
        for name in corpora[0].make_methods(retriever):
            figures = [corpus.measure_method(retriever, corpus.make_methods(retriever)[name]) for corpus in corpora]
            print_row([retriever, name], figures)


def print_strengths(corpora: list[Corpus]) -> None:
    click.echo(f"| Strength | {COLUMNS} | Draft, top 1 | Unattested, top 1 |")
    click.echo("|--:|--:|--:|--:|--:|--:|")
    for strength in STRENGTHS:
        print_row([str(strength)], [corpus.measure_strength(strength) for corpus in corpora])


@click.command()
@click.argument("folder", envvar="ATTEST_CORPORA", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    """FOLDER holds peps/documents.jsonl and eips/documents.jsonl."""
    corpora = [Corpus(folder / name / "documents.jsonl") for name in ("peps", "eips")]

    print_query_counts(corpora)
    click.echo()
    print_methods(corpora)
    click.echo()
    print_strengths(corpora)
    click.echo()

    leads = format_figures(corpus.measure_median_lead() for corpus in corpora)
    click.echo(f"Median lead of the first logit over the second: {leads}.")


if __name__ == "__main__":
    main()
