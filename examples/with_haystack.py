"""A Haystack pipeline. Set ATTEST_URL and ATTEST_TOKEN first, as docs/guides/search-engineer.md shows."""

from haystack import Document, Pipeline
from haystack.components.retrievers.in_memory import InMemoryBM25Retriever
from haystack.document_stores.in_memory import InMemoryDocumentStore
from pages import QUESTION, TEXTS

from scoring.facts import Facts
from scoring.integrations.haystack import AttestRanker


def fetch(successor: Facts) -> Document | None:
    matches = store.filter_documents({"field": "meta.url", "operator": "==", "value": successor.url})
    return matches[0] if matches else None


store = InMemoryDocumentStore()
store.write_documents([Document(content=text, meta={"url": url}) for url, text in TEXTS.items()])

pipeline = Pipeline()
pipeline.add_component("retriever", InMemoryBM25Retriever(store, top_k=4))
pipeline.add_component("attest", AttestRanker(score_kind="relevance", top_k=3, fetch_successor=fetch))
pipeline.connect("retriever", "attest.documents")
answer = pipeline.run({"query": QUESTION}, include_outputs_from={"retriever"})

print("Without Attest:", answer["retriever"]["documents"][0].content)
print("With Attest:   ", answer["attest"]["documents"][0].content)
