"""One file's history: when its words last changed, which text a review saw, and what has changed since."""

from collections.abc import Callable, Iterator
from datetime import datetime

from msgspec.structs import replace

from attest.documents.changes import Change, Edit
from attest.imports.readers.history.repository import Step
from attest.imports.readers.history.review_dates import ReviewDates
from attest.imports.readers.words import Text
from attest.imports.records import Comparison, ReviewedText
from attest.imports.versions.comparing import compare_texts
from attest.imports.versions.page_history import ImportedReview


class GitFile:
    """A file of a checkout, and its steps. `path` is from its repository's root."""

    def __init__(self, dates: ReviewDates, path: str) -> None:
        self.dates = dates
        self.repository = dates.repository
        self.contents = dates.repository.contents
        self.path = path

    @property
    def steps(self) -> Iterator[Step]:
        """The latest first. Most questions need only the last few."""
        return self.repository.trace(self.path)

    def build_stamp(self) -> str:
        """The record's `history_stamp`. Empty for a file that no commit has."""
        commit = self.repository.log.find_last_change(self.path)
        if commit is None or not commit.changes[self.path].new_blob:
            return ""
        return f"{commit.id[:12]}.{self.repository.stamp}"

    def build_link(self, earlier_link: str) -> str:
        """Empty if the remote's web site is not known."""
        web_links = self.repository.web_links
        return web_links.build_link(self.path, earlier_link) if web_links else ""

    def is_safe_in_history(self, version: str) -> bool:
        """Whether later imports can count on finding this version there."""
        latest = next(self.steps, None)
        return not self.repository.log.is_shallow and latest is not None and self._get_version(latest) == version

    def list_former_paths(self) -> list[str]:
        """Where it has been as the same document."""
        paths = [step.path for step in self._list_own_steps() if step.path != self.path]
        return list(dict.fromkeys(paths))

    def has_been(self, path: str, version: str) -> bool:
        return any(step.path == path and self._get_version(step) == version for step in self._list_own_steps())

    def find_last_edit(self) -> datetime | None:
        """When words or link targets last changed, leaving out the commits that the repository asks to ignore."""
        for step in self.steps:
            if self.repository.log.is_cut_off(step.commit):
                return None
            for edit in self._list_real_edits(step):
                if edit.commit.id not in self.repository.ignored_commits or not edit.old_blob:
                    return edit.commit.committed_at
        return None

    def find_reviewed_text(self, review: ImportedReview, page_date: datetime | None) -> ReviewedText | None:
        """`page_date` is the review date that the file has now, which may not be committed yet."""
        step = self.dates.find_step(self.steps, review.reviewed_at)
        if step is not None and not self.repository.log.is_cut_off(step.commit):
            return self.dates.describe(step, review.reviewed_at)
        if review.reviewed_at == page_date or self.repository.log.is_shallow:
            return None

        # The date came from elsewhere, so all that the history can show is that a text is too late to be its own.
        if self._is_later_than(review):
            return ReviewedText()
        return ReviewedText(version=review.version)

    def compare(self, change: Change, read_file: Callable[[], Text], show_changes: bool) -> Comparison | None:
        """Compares the change's versions, or returns None if no commit has the earlier one.

        `read_file` gives the text in the checkout, which may not be committed.
        """
        start = self._find_start(change.from_version)
        if start is None:
            return None
        old, edits = start

        listed_edits = []
        subjects = []
        for edit in edits:
            commit = edit.commit
            if commit.committed_at:
                author = "" if commit.is_merge else commit.author_name
                listed_edits.append(Edit(author, self.dates.options.local_date(commit.committed_at)))
                subjects.append(commit.subject)

        latest = next(self.steps, None)
        if latest and self._get_version(latest) == change.to_version:
            text = self.contents.read_text(latest.blob)
            remote = self.repository.remote
            link = remote.build_comparison_link(old.commit.id, latest.commit.id, self.path) if remote else ""
        else:
            text = read_file()
            link = ""
        change = replace(change, edits=tuple(listed_edits), link=link)
        messages = subjects if show_changes else None
        return compare_texts(self.contents.read_text(old.blob), text, change, messages=messages)

    def _list_own_steps(self) -> Iterator[Step]:
        for step in self.steps:
            yield step
            if not step.keeps_identity:
                return

    def _find_start(self, version: str) -> tuple[Step, list[Step]] | None:
        """The latest step with the version, and the edits since. The file may have replaced another at its path."""
        for steps in (self.steps, self.repository.trace_path(self.path)):
            later: list[Step] = []
            for step in steps:
                for candidate in (step, *self.repository.list_edits(step)):
                    if self._get_version(candidate) == version:
                        return candidate, self._list_edits_since(candidate, [*later, step])
                later.append(step)
        return None

    def _list_edits_since(self, start: Step, steps: list[Step]) -> list[Step]:
        """`start` is the last of the steps, or one of the edits that it merged."""
        edits = [edit for step in steps[:-1] for edit in self._list_real_edits(step)]
        if start != steps[-1]:
            merged = self.repository.list_edits(steps[-1])
            edits += filter(self._changes_words, merged[: merged.index(start)])
        return edits

    def _list_real_edits(self, step: Step) -> list[Step]:
        """The edits of a step that changed words or link targets, or else the merge that did."""
        if not self._changes_words(step):
            return []
        return list(filter(self._changes_words, self.repository.list_edits(step))) or [step]

    def _changes_words(self, step: Step) -> bool:
        return self.contents.differ(step.old_blob, step.blob)

    def _is_later_than(self, review: ImportedReview) -> bool:
        """Whether the version that the review names was first committed after the review's day."""
        times = [step.commit.committed_at for step in self.steps if self._get_version(step) == review.version]
        if not review.version or not times or times[-1] is None:
            return False
        return self.dates.count_days(review.reviewed_at, times[-1]) > 0

    def _get_version(self, step: Step) -> str:
        return self.contents.get_version(step.blob)
