"""What the log says was decided about a document in Attest, for imports to respect."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from operator import attrgetter
from typing import Any

from msgspec import Struct

from attest.core import bulk
from attest.core.clock import clock
from attest.documents import former_ids
from attest.documents.outcomes import CONFIRMING
from attest.history import misdated
from attest.history.events import Event
from attest.history.models import LogEntry


class LocalDecisions(Struct, frozen=True):
    events: list[Event] = []  # all of the document's, oldest first

    @property
    def made_in_attest(self) -> list[Event]:
        """A decision that was undone counts as never made."""
        undone = {event.subject for event in self.events if event.kind == "undone"}
        standing = [event for event in self.events if event.kind != "undone" and str(event.position) not in undone]
        return [event for event in standing if event.via != "import"]

    @property
    def values(self) -> dict[str, Any]:
        """The value last given to each field in Attest."""
        values: dict[str, Any] = {}
        for event in self.made_in_attest:
            values.update(event.after or {})
        return values

    @property
    def keep_the_document(self) -> bool:
        """Whether it was ever tracked, a person has reviewed, corrected or decided on it, or its id has changed.

        Only its row tells the past under its former id from that of the document that has the id now.
        """
        if any(event.kind == "id_changed" for event in self.events):
            return True
        return any(event.via != "import" or _shows_tracking(event) for event in self.events)

    def withdrew(self, reviewed_at: datetime, version: str = "") -> bool:
        """Whether a person withdrew a review of that day, unless it is known to have seen another version.

        It goes by the day, as that is all that a review keeps when it is written into a page.
        """
        withdrawn = {event.subject for event in self.made_in_attest if event.kind == "withdrawal"}
        for event in self.events:
            if event.outcome not in CONFIRMING or str(event.position) not in withdrawn:
                continue
            saw_another = bool(version) and event.via != "import" and event.version != version
            if clock(event.reviewed_at).today == clock(reviewed_at).today and not saw_another:
                return True
        return False

    def has_confirmation_on(self, moment: datetime) -> bool:
        """One that its source has taken back does not count."""
        taken_back = {event.subject for event in self.events if event.kind == "withdrawal" and event.via == "import"}
        confirmations = [event for event in self.events if event.outcome in CONFIRMING]
        days = {clock(event.reviewed_at).today for event in confirmations if str(event.position) not in taken_back}
        return clock(moment).today in days

    @property
    def decided_state(self) -> bool:
        """Whether a person chose its state. Finding it still current is no such choice."""
        outcomes = {event.outcome for event in self.made_in_attest}
        return not outcomes.isdisjoint({"approve", "retire", "return_to_draft"})

    def list_who_gave_keys(self) -> set[str]:
        """The addresses of the people who added the document or gave it a URL, by which a page may have joined it."""
        events = [event for event in self.made_in_attest if event.kind == "added" or "url" in (event.after or {})]
        return {event.actor for event in events if event.actor}

    def any_since(self, moment: datetime) -> bool:
        return any(misdated.estimate_time(event) > moment for event in self.made_in_attest)

    def await_approval(self, classes: Collection[str]) -> bool:
        """Whether it was submitted here as a draft of one of these classes, and nobody here has decided on it since."""
        for event in reversed(self.made_in_attest):
            after = event.after or {}
            if event.outcome == "return_to_draft" or "approval_state" in after:
                return event.doc_class in classes and after.get("approval_state", "draft") == "draft"
        return False


NONE = LocalDecisions()


def load(public_ids: Collection[str]) -> dict[str, LocalDecisions]:
    """A document without events gets an empty value."""
    public_ids = set(public_ids)
    id_history = former_ids.load(public_ids)
    entries = LogEntry.objects.filter(document__in=bulk.among({*public_ids, *id_history.touched_ids}))

    found: dict[str, LocalDecisions] = defaultdict(LocalDecisions)
    # Sorted here, as PostgreSQL might walk the whole log to get this order.
    for event in sorted(entries.events(), key=attrgetter("position")):
        present_id = id_history.at_position(event.document or "", event.position)
        if present_id is not None and present_id in public_ids:
            found[present_id].events.append(event)
    return found


def _shows_tracking(event: Event) -> bool:
    after = event.after or {}
    return event.kind == "review" or "approval_state" in after or "first_review_on" in after
