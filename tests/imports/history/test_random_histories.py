"""Random edits, moves, reviews and imports, beside a model that remembers each page's words."""

import random
from dataclasses import dataclass
from datetime import timedelta

import pytest
import time_machine
from django.db import transaction

from attest.documents.actions import reviews
from attest.documents.models import Document, Review
from attest.history.events import OPERATOR
from attest.imports.readers.pages.page import parse_page
from tests import make
from tests.importing import day
from tests.imports.test_words import count_in_common
from tests.repositories import text

START = day("2024-01-01T12:00")
PATHS = ["a.md", "b.md", "c.md", "old/a.md", "old/b.md"]
ACTIONS = ["add", "edit", "edit", "edit", "wrap", "tag", "date", "date", "move", "move", "click"]


@dataclass
class Page:
    title: str
    words: list
    date: str = ""
    separator: str = " "
    tag: int = 0
    reviewed_words: list | None = None

    @property
    def source(self):
        return text(self.title, self.separator.join(self.words), self.date, tag=self.tag)

    @property
    def share(self):
        if self.reviewed_words is None:
            return None
        old, new = [self.title, *self.reviewed_words], [self.title, *self.words]
        return 100 * count_in_common(old, new) // max(len(old), len(new)) / 100


@dataclass
class Moment:
    """A state of the main line, and the page that someone confirms in Attest while it lasts."""

    commit: str
    at: object
    clicked_path: str = ""


class History:
    def __init__(self, docs, seed):
        self.docs = docs
        self.random = random.Random(seed)
        self.pages = {}
        self.moments = []
        self.versions_reviewed = set()  # with the page's title and the day

        for number in range(14):
            self.take_step("add" if number < 2 else self.random.choice(ACTIONS), START + timedelta(3 * number))

    def take_step(self, action, at):
        on_a_branch = bool(self.pages) and self.random.random() < 0.3
        if on_a_branch:
            self.docs.git("switch", "--create", f"{at:%F}")

        path = self.random.choice(sorted(self.pages) or PATHS)
        free_path = self.random.choice([path for path in PATHS if path not in self.pages])
        old_paths = set(self.pages)
        self.change(action, path, free_path, at)

        files = dict.fromkeys(old_paths - self.pages.keys()) | {path: page.source for path, page in self.pages.items()}
        self.docs.commit(at.isoformat(), files, by=self.random.choice(["Ada", "Eve"]))
        if on_a_branch:
            self.docs.merge(at.isoformat(), f"{at:%F}")
        self.moments.append(Moment(self.docs.git("rev-parse", "HEAD"), at, path if action == "click" else ""))

    def change(self, action, path, free_path, at):
        page = self.pages.get(path)
        if action == "add" and len(self.pages) < len(PATHS) - 1:
            self.pages[free_path] = Page(f"Page{at:%j}", self.make_words(12))
        elif action == "edit":
            start = self.random.randrange(len(page.words))
            page.words = page.words[:start] + self.make_words(2) + page.words[start + self.random.randrange(4) :]
        elif action == "wrap":
            page.separator = self.random.choice([" ", "\n", "\n\n"])
        elif action == "tag":
            page.tag += 1
        elif action == "move":
            self.pages[free_path] = self.pages.pop(path)
        elif action in ("date", "click"):
            if action == "date":
                page.words = page.words + self.make_words(self.random.randrange(2))
                page.date = f"{at:%F}"
            page.reviewed_words = page.words
            self.versions_reviewed.add((page.title, at.date(), parse_page("", page.source).version))

    def make_words(self, count):
        return self.random.choices(["go", "wait", "call", "the", "router", "twice"], k=count)

    def replay(self, is_imported):
        """Imports the chosen states, the last, and each in which someone clicks. Returns what the register says."""
        with transaction.atomic():
            for moment in self.moments:
                if not (is_imported() or moment.clicked_path or moment is self.moments[-1]):
                    continue
                self.docs.git("switch", "--detach", moment.commit)
                with time_machine.travel(moment.at + timedelta(hours=1)):
                    self.docs.run_import("--base-url", "https://example.org")
                    if moment.clicked_path:
                        reviews.review(f"docs/{moment.clicked_path}", "still_current", actor=OPERATOR)

            for review in Review.objects.select_related("document"):
                assert (review.document.title, review.reviewed_at.date(), review.version) in self.versions_reviewed
            assert Document.objects.count() == len(self.pages)
            result = {path: self.describe(path) for path in self.pages}
            transaction.set_rollback(True)
        return result

    def describe(self, path):
        state = make.stored(f"docs/{path}")
        assert make.stored(f"https://example.org/{path}") == state
        share = state.reviewed_share if state.reviewed_at else None
        status = Document.objects.get(public_id=state.id).status(START.date() + timedelta(380))
        return state.title, share, state.changed_since_review, status, state.updated_at


@pytest.mark.parametrize("seed", range(5))
def test_each_review_names_the_text_that_it_saw_however_often_the_folder_is_imported(docs, seed):
    history = History(docs, seed)

    at_each_commit = history.replay(lambda: True)

    for path, page in history.pages.items():
        assert at_each_commit[path][:3] == (page.title, page.share, page.share not in (None, 1))
    assert history.replay(lambda: False) == at_each_commit
    assert history.replay(lambda: history.random.random() < 0.3) == at_each_commit
