"""An invented wiki with its search traffic, judgements and engagement, on which to try the instruments.

Everything that it shows follows from the assumptions in this file. None of them is measured.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import accumulate
from random import Random
from typing import NamedTuple


class ClassTraits(NamedTuple):
    share: float  # of the corpus
    median_age: float
    demand: float  # how often one of its intents is asked, relative to the others
    half_life: float = math.inf  # of engagement
    rivals: tuple[str, ...] = ()  # classes that write about its subjects; its own class means an earlier edition


CLASS_TRAITS = {
    "meeting_notes": ClassTraits(share=0.22, median_age=90, demand=0.3, half_life=30),
    "draft": ClassTraits(share=0.09, median_age=90, demand=0.2, half_life=45),
    "policy": ClassTraits(share=0.025, median_age=3.2 * 365, demand=0.5, rivals=("draft", "meeting_notes")),
    "security_standard": ClassTraits(share=0.015, median_age=3.2 * 365, demand=0.5, rivals=("draft", "meeting_notes")),
    "unknown": ClassTraits(share=0.29, median_age=540, demand=0.5),
    "api_reference": ClassTraits(share=0.12, median_age=300, demand=2, half_life=180, rivals=("api_reference",)),
    "runbook": ClassTraits(share=0.10, median_age=400, demand=2, half_life=365, rivals=("runbook",)),
    "postmortem": ClassTraits(share=0.08, median_age=700, demand=0.3),
    "onboarding": ClassTraits(share=0.04, median_age=500, demand=1.5, half_life=540, rivals=("onboarding",)),
    "pricing": ClassTraits(share=0.02, median_age=200, demand=2, half_life=120, rivals=("pricing",)),
}
ATTESTED_CLASSES = ("policy", "security_standard")
ATTESTED_SHARE = 1 / 6
MAX_AGE = 25 * 365
INTENTS_PER_CLASS = 300
TOP_INTENTS = 100
JUDGED_PER_CLASS = 60
LIST_LENGTH = 10
LOG_DAYS = 90
DAILY_CLICKS = 100  # in each class


class Page(NamedTuple):
    id: str
    doc_class: str
    updated_at: date
    reviewed_at: date | None


class Intent(NamedTuple):
    """Something that people ask, the page that answers it, and what the retriever finds."""

    name: str
    answer: Page
    demand: float
    results: dict[str, float]


class Click(NamedTuple):
    id: str
    at: date


class Simulation:
    def __init__(self, today: date, size: int = 60_000, seed: int = 1) -> None:
        self.today = today
        self.random = Random(seed)

        self.classes: dict[str, list[Page]] = {}
        self.pages: list[Page] = []
        for doc_class, traits in CLASS_TRAITS.items():
            pages = self._make_pages(doc_class, count=round(size * traits.share))
            self.classes[doc_class] = pages
            self.pages.extend(pages)

        self.intents: list[Intent] = []
        for doc_class in CLASS_TRAITS:
            for number in range(INTENTS_PER_CLASS):
                self.intents.append(self._make_intent(doc_class, number))

    def traffic(self, queries: int) -> list[Intent]:
        """Every intent once, so that each can be judged, and then the rest by demand."""
        demands = [intent.demand for intent in self.intents]
        by_demand = self.random.choices(self.intents, demands, k=queries)
        return (self.intents + by_demand)[:queries]

    def top_intents(self) -> list[Intent]:
        by_demand = sorted(self.intents, key=lambda intent: intent.demand, reverse=True)
        return by_demand[:TOP_INTENTS]

    def intents_by_class(self) -> list[Intent]:
        return [intent for number, intent in enumerate(self.intents) if number % INTENTS_PER_CLASS < JUDGED_PER_CLASS]

    def engagement(self) -> Iterator[Click]:
        for doc_class in self.classes:
            yield from self._make_clicks(doc_class)

    def _make_pages(self, doc_class: str, count: int) -> list[Page]:
        """Returns the oldest first. Some of the policies and standards have been attested in the past year."""
        log_median = math.log(CLASS_TRAITS[doc_class].median_age)
        ages = [round(self.random.lognormvariate(log_median, 0.9)) for _ in range(count)]
        ages.sort(reverse=True)

        pages = []
        for number, age in enumerate(ages):
            updated_at = self.today - timedelta(days=min(age, MAX_AGE))
            reviewed_at = None
            if doc_class in ATTESTED_CLASSES and self.random.random() < ATTESTED_SHARE:
                reviewed_at = self.today - timedelta(days=self.random.randrange(365))
            pages.append(Page(f"{doc_class}-{number}", doc_class, updated_at, reviewed_at))
        return pages

    def _make_intent(self, doc_class: str, number: int) -> Intent:
        """The answer scores about 10. An earlier edition ties with it, a rival comes close, and the rest trail."""
        traits = CLASS_TRAITS[doc_class]
        pages = self.classes[doc_class]
        answer = self.random.choice(pages)

        unrelated = self.random.sample(self.pages, LIST_LENGTH - 1 - len(traits.rivals))
        relevance = dict.fromkeys(unrelated, 0.7)
        for rival_class in traits.rivals:
            if rival_class == doc_class:
                earlier, later = sorted(self.random.sample(range(len(pages)), 2))
                relevance[pages[earlier]] = 1
                answer = pages[later]
            else:
                rival = self.random.choice(self.classes[rival_class])
                relevance[rival] = 0.88
        relevance[answer] = 1

        scores = {}
        for page, page_relevance in relevance.items():
            noise = self.random.lognormvariate(0, 0.05)
            scores[page.id] = round(10 * page_relevance * noise, 4)
        best_first = sorted(scores, key=lambda page_id: scores[page_id], reverse=True)

        return Intent(
            name=f"{doc_class}-intent-{number}",
            answer=answer,
            demand=traits.demand * self.random.lognormvariate(0, 0.7),
            results={page_id: scores[page_id] for page_id in best_first},
        )

    def _make_clicks(self, doc_class: str) -> Iterator[Click]:
        """Pages are opened in proportion to their own appeal, which fades with their class's half-life."""
        pages = self.classes[doc_class]
        half_life = CLASS_TRAITS[doc_class].half_life

        weights = []
        for page in pages:
            age = (self.today - page.updated_at).days
            appeal = self.random.lognormvariate(0, 0.5)
            weights.append(0.5 ** (age / half_life) * appeal)
        cumulative_weights = list(accumulate(weights))

        for days_ago in range(LOG_DAYS):
            day = self.today - timedelta(days=days_ago)
            written = bisect_right(pages, day, key=lambda page: page.updated_at)
            if not written:
                continue
            opened = self.random.choices(pages[:written], cum_weights=cumulative_weights[:written], k=DAILY_CLICKS)
            for page in opened:
                yield Click(id=page.id, at=day)
