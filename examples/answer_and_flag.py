"""Tells a language model and its reader how far each page can be trusted, and passes a thumbs-down to the owner.

Set ATTEST_URL and ATTEST_TOKEN first, as docs/guides/search-engineer.md shows. It needs no framework.
"""

import os
import sqlite3
from contextlib import closing
from typing import NamedTuple

import httpx
from pages import QUESTION, TEXTS, split_words

from scoring.client import Client, Unreachable
from scoring.errors import Refused

INSTRUCTIONS = """Answer from the numbered pages, and cite them. Prefer a confirmed page.
If you use one that is a draft, overdue or in need of changes, say so."""


class Page(NamedTuple):
    url: str
    text: str
    label: str


def search(question: str) -> list[tuple[str, float]]:
    """Stands for your retriever. In SQLite FTS5, a smaller score is better."""
    any_word = " OR ".join(f'"{word}"' for word in split_words(question))
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE pages USING fts5(url UNINDEXED, text)")
        index.executemany("INSERT INTO pages VALUES (?, ?)", TEXTS.items())
        return index.execute("SELECT url, rank FROM pages(?) ORDER BY rank", [any_word]).fetchall()


def find_pages(attest: Client, question: str) -> list[Page]:
    ranked = attest.rerank(search(question), score_kind="distance", add_successors=True, top_k=2, explain=True)

    pages = []
    for result in ranked.results:
        # A successor that was added comes by its id.
        url = attest.find(result.id).url if result.index is None else result.id
        pages.append(Page(url, TEXTS[url], ranked.explanations[result.id].label))
    return pages


def write_prompt(question: str, pages: list[Page]) -> str:
    """A label holds only fixed words and dates, so no name goes to the model."""
    numbered = [f"[{number}] ({page.label}) {page.text}" for number, page in enumerate(pages, 1)]
    return "\n".join([INSTRUCTIONS, *numbered, f"Question: {question}"])


def write_citation(attest: Client, page: Page) -> str:
    """The names need the scope documents:read. If they cannot be had, the label stands alone."""
    parts = [page.url, page.label]
    try:
        response = httpx.get(
            f"{attest.url}/api/v1/documents",
            params={"id": page.url},
            headers={"Authorization": f"Bearer {os.environ['ATTEST_TOKEN']}"},
        )
        documents = response.raise_for_status().json()["documents"]
    except httpx.HTTPError:
        documents = []

    for document in documents:
        if document["reviewed_by"]:
            parts.append(f"Reviewed by {document['reviewed_by']}.")
        if document["owner"]:
            parts.append(f"Owned by {document['owner']}.")
    return " ".join(parts)


def on_thumbs_down(attest: Client, page: Page, comment: str) -> str:
    """Needs the scope flags:write. Send what the reader chose to write, not their conversation."""
    try:
        flag = attest.flag(page.url, comment)
    except (Refused, Unreachable) as error:
        return f"That could not be passed on: {error}"
    return f"Thank you. The owner of {flag.document} is asked to look at it."


with Client() as attest:
    pages = find_pages(attest, QUESTION)
    print(write_prompt(QUESTION, pages))

    print("\nSources:")
    for number, page in enumerate(pages, 1):
        print(f"[{number}] {write_citation(attest, page)}")

    print()
    print(on_thumbs_down(attest, pages[0], "Single sign-on asks for a code that this page does not mention."))
