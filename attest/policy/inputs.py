"""What the instruments work on: the user's files, and the register as each of them needs it."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from attest.core.clock import clock
from attest.core.errors import Refused
from attest.documents import revisions, storage
from attest.retrieval import stored
from scoring.analysis.fit import Page
from scoring.analysis.ranker import Ranker, make_neutral_ranker
from scoring.clock import Clock
from scoring.index import Index
from scoring.policy import MAX_POLICY_LENGTH, NO_FACTORS, read_policy
from scoring.snapshot import Snapshot

LONGEST_LINE = 16 * 1024 * 1024


@contextmanager
def reading(path: str) -> Iterator[Iterator[str]]:
    """The lines of a file, or of standard input for `-`. A refusal inside gets the file's name."""

    def lines() -> Iterator[str]:
        for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE + 1), ""), 1):
            if len(line) > LONGEST_LINE:
                raise Refused(f"line {number}: a line may be at most 16 MiB long.")
            yield line

    with click.open_file(path, encoding="utf-8-sig") as file:
        try:
            yield lines()
        except UnicodeDecodeError:
            raise Refused(f"{path}: it is not UTF-8 text. Save it as UTF-8.") from None
        except Refused as error:
            raise Refused(f"{path}: {error}") from None


def policy_text(path: str) -> str:
    with reading(path) as lines:
        text = ""
        for line in lines:
            text += line
            if len(text) > MAX_POLICY_LENGTH:
                break  # read_policy refuses it
        # A command that failed earlier in a pipe must not put the shipped policy in force.
        if not text.strip():
            raise Refused("it is empty.")
        read_policy(text)
    return text


def make_ranker(name: str | None, live: Snapshot, at: Clock) -> Ranker:
    """The policy in force, relevance alone, a profile or a policy file."""
    if name == NO_FACTORS:
        return make_neutral_ranker(live.index, at)
    if name is None or name in live.policy.profiles or not (Path(name).suffix or Path(name).exists()):
        return Ranker(live.index, live.policy, at, name)
    policy, index = read_policy(policy_text(name)), live.index
    if policy.rules != live.policy.rules:
        index = Index(storage.derive(one, policy) for one in revisions.latest_states())
    return Ranker(index, policy, at)


def dated_pages(live: Snapshot) -> dict[str, Page]:
    """Every edit that an import has seen. Retired documents are left out, as reranking does not offer them."""
    edits, now = defaultdict[str, set[int]](set), clock()
    for document, state in revisions.changes(0, live.revision):
        if state and (updated_at := stored.decode(state).updated_at):
            edits[document].add(now.local(updated_at).toordinal())
    documents = (one for one in live.index.documents.values() if one.id in edits and not one.retired)
    return {one.id: Page(one.doc_class, tuple(sorted(edits[one.id]))) for one in documents}
