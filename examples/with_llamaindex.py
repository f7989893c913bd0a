"""A LlamaIndex postprocessor. Set ATTEST_URL and ATTEST_TOKEN first, as docs/guides/search-engineer.md shows."""

from llama_index.core import MockEmbedding, QueryBundle, VectorStoreIndex
from llama_index.core.schema import TextNode
from pages import QUESTION, TEXTS, embed

from scoring.facts import Facts
from scoring.integrations.llamaindex import AttestPostprocessor


def fetch(successor: Facts) -> TextNode | None:
    return nodes.get(successor.url)


nodes = {url: TextNode(text=text, metadata={"url": url}, embedding=embed(text)) for url, text in TEXTS.items()}
index = VectorStoreIndex(list(nodes.values()), embed_model=MockEmbedding(embed_dim=1))
query = QueryBundle(QUESTION, embedding=embed(QUESTION))
found = index.as_retriever(similarity_top_k=4).retrieve(query)

# In a query engine: index.as_query_engine(similarity_top_k=30, node_postprocessors=[attest])
attest = AttestPostprocessor(scored_by=index.vector_store, top_n=3, fetch_successor=fetch)

print("Without Attest:", found[0].text)
print("With Attest:   ", attest.postprocess_nodes(found, query)[0].text)
