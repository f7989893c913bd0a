"""Finds the commit that wrote a review's date into a page, and so the text that was reviewed and its reviewer."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from itertools import islice

from attest.imports.readers.history.log import Commit
from attest.imports.readers.history.repository import Repository, Step
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.pages.keys import Key
from attest.imports.records import ReviewedText

# A date that is committed later than this says nothing of the text that it was committed with.
MAX_DAYS_LATE = 30
# A commit that sets this many review dates is marked as a bulk change.
BULK_DATES = 10
# A date is written on its day or after it. This allows for time zones.
TIME_ZONE_MARGIN = timedelta(days=2)
BOT = re.compile(r"\bbot\b|dependabot|renovate|github[- ]actions", re.IGNORECASE)


class ReviewDates:
    def __init__(
        self, repository: Repository, parse_date: Callable[[Key], datetime | None], options: ReadOptions
    ) -> None:
        self.repository = repository
        self.parse_date = parse_date
        self.options = options
        self._is_bulk: dict[Commit, bool] = {}

    def find_step(self, steps: Iterable[Step], reviewed_at: datetime) -> Step | None:
        """The earliest step that has the date, so that one which is lost and put back does not pass to a later text."""
        found = None
        for step in steps:
            committed_at = step.commit.committed_at
            if self._get_date(step.blob) == reviewed_at:
                found = step
            elif committed_at and committed_at < reviewed_at - TIME_ZONE_MARGIN:
                break
        return found

    def describe(self, step: Step, reviewed_at: datetime) -> ReviewedText:
        """What the step that set a date says of that review."""
        version = self.repository.contents.get_version(step.blob)
        written_at = step.commit.committed_at
        writer = self._find_writer(step, reviewed_at)
        bulk = self._sets_many_dates(writer or step.commit)

        # The version before, if it cannot be read, may have had the date already.
        is_in_doubt = bool(step.old_blob) and not self.repository.contents.get_version(step.old_blob)
        if is_in_doubt or written_at is None or self.count_days(reviewed_at, written_at) > MAX_DAYS_LATE:
            return ReviewedText(counted_from=version, written_at=written_at, bulk=bulk)
        reviewer = _name_reviewer(writer) if writer else ""
        return ReviewedText(version=version, counted_from=version, reviewer=reviewer, written_at=written_at, bulk=bulk)

    def count_days(self, start: datetime, end: datetime) -> int:
        return (self.options.local_date(end) - self.options.local_date(start)).days

    def _get_date(self, blob: str) -> datetime | None:
        key = self.repository.contents.get_outline(blob).review_key
        return self.parse_date(key) if key else None

    def _find_writer(self, step: Step, reviewed_at: datetime) -> Commit | None:
        for edit in reversed(self.repository.list_edits(step)):
            if self._get_date(edit.blob) == reviewed_at and self._sets_a_date(edit):
                return edit.commit
        return None

    def _sets_a_date(self, step: Step) -> bool:
        date = self._get_date(step.blob)
        return date is not None and date != self._get_date(step.old_blob)

    def _sets_many_dates(self, commit: Commit) -> bool:
        if len(commit.changes) < BULK_DATES:
            return False
        if commit not in self._is_bulk:
            setting = filter(self._sets_a_date, self.repository.list_steps_of(commit))
            self._is_bulk[commit] = len(list(islice(setting, BULK_DATES))) == BULK_DATES
        return self._is_bulk[commit]


def _name_reviewer(commit: Commit) -> str:
    """The author's address, or their name where the address is a host's stand-in. A bot reviews nothing."""
    mailbox, _, domain = commit.author_email.lower().partition("@")
    if BOT.search(commit.author_name) or BOT.search(mailbox.replace("_", " ")):
        return ""
    if not domain or "noreply" in domain:
        return commit.author_name
    return commit.author_email.lower()
