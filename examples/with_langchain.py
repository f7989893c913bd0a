"""A LangChain retriever. Set ATTEST_URL and ATTEST_TOKEN first, as docs/guides/search-engineer.md shows."""

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import InMemoryVectorStore
from pages import QUESTION, TEXTS, embed

from scoring.facts import Facts
from scoring.integrations.langchain import AttestRetriever


class WordCounts(Embeddings):
    def embed_query(self, text: str) -> list[float]:
        return embed(text)

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [embed(text) for text in texts]


def fetch(successor: Facts) -> Document | None:
    return documents.get(successor.url)


documents = {url: Document(text, metadata={"source": url}) for url, text in TEXTS.items()}
store = InMemoryVectorStore.from_documents(list(documents.values()), WordCounts())
retriever = AttestRetriever(vectorstore=store, fetch_k=4, k=3, fetch_successor=fetch)

print("Without Attest:", store.similarity_search(QUESTION)[0].page_content)
print("With Attest:   ", retriever.invoke(QUESTION)[0].page_content)
