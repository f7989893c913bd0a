"""What the log says was decided about a document in Attest, for imports to respect."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import Any

from msgspec import Struct

from attest.core import bulk
from attest.history.events import Event
from attest.history.models import LogEntry

TRACKING = {"approval_state", "first_review_on"}


class Precedents(Struct, frozen=True):
    events: list[Event] = []

    @property
    def made_here(self) -> list[Event]:
        return [event for event in self.events if event.via != "import"]

    @property
    def decided(self) -> dict[str, Any]:
        """The value last given to each field."""
        return {field: value for event in self.made_here for field, value in (event.after or {}).items()}

    @property
    def reviews(self) -> list[Event]:
        return [event for event in self.events if event.kind == "review"]

    @property
    def tracked(self) -> bool:
        """Whether it ever was."""
        return any(one.kind == "review" or (one.after or {}).keys() & TRACKING for one in self.events)

    def withdrew(self, reviewed_at: datetime) -> bool:
        withdrawn = {event.subject for event in self.events if event.kind == "withdrawal"}
        return any(str(review.position) in withdrawn and review.reviewed_at == reviewed_at for review in self.reviews)

    def anything_since(self, moment: datetime) -> bool:
        return any(event.at > moment for event in self.made_here)

    def awaits_approval(self, classes: Collection[str]) -> bool:
        """Whether it was submitted here as a draft of one of these classes, and nobody here has decided on it since."""
        states = [e for e in self.made_here if e.outcome == "return_to_draft" or "approval_state" in (e.after or {})]
        if not states or states[-1].doc_class not in classes:
            return False
        return bool((states[-1].after or {}).get("approval_state", "draft") == "draft")


NONE = Precedents()


def load(ids: Collection[str]) -> dict[str, Precedents]:
    found = defaultdict[str, Precedents](Precedents)
    for event in LogEntry.objects.filter(document__in=bulk.among(ids)).order_by("document", "position").events():
        found[event.document or ""].events.append(event)
    return found
