"""Finds in a Confluence page's versions the text that was reviewed, and what has changed since."""

from collections.abc import Collection, Iterable
from datetime import datetime
from functools import cached_property
from operator import attrgetter
from typing import Protocol

from msgspec.structs import replace

from attest.connectors.confluence.text import PageText, format_mention, read_storage
from attest.connectors.confluence.versions import PageVersion, VersionName
from attest.connectors.http import StatusError
from attest.core.clock import clock
from attest.documents.changes import Change, ChangeDetails, Edit
from attest.imports.records import UNKNOWN_TEXT, Comparison, Record, ReviewedText
from attest.imports.versions.comparing import compare_texts
from attest.imports.versions.page_history import ImportedReview, KnownPage

# Data Center answers 405 at a path where it only deletes versions.
REFUSING_STATUSES = (403, 404, 405)


class Site(Protocol):
    web_url: str

    def fetch_versions(self, page_id: str) -> Iterable[PageVersion]: ...

    def fetch_body(self, page_id: str, number: int, *, is_latest: bool) -> str | None: ...

    def find_names(self, user_ids: Collection[str]) -> dict[str, str]: ...


class ConfluencePageHistory:
    """It asks Confluence only for what it needs, and holds the page's text for no longer than it lives."""

    def __init__(
        self, site: Site, page_id: str, listed: Record, known: KnownPage, *, show_changes: bool, ask_again: bool
    ) -> None:
        """With `ask_again`, it tries a comparison that could not be made before."""
        assert listed.updated_at is not None
        self.site = site
        self.page_id = page_id
        self.known = known
        self.show_changes = show_changes
        self.ask_again = ask_again
        self.refusal = ""  # what Confluence would not give, if anything
        self.texts: dict[int, PageText | None] = {}  # by the version's number

        self.listed = PageVersion(number=int(listed.version), made_at=listed.updated_at)
        self.record = replace(listed, version=self._name_listed_version())
        self.is_renumbered = self.record.version != listed.version

    def find_reviewed_text(self, review: ImportedReview) -> ReviewedText | None:
        if review.version in ("", self.record.version) and _existed_at(review, self.listed.made_at):
            return _reviewed(self.record.version)

        named = self._find_version(review.version)
        if named is not None and _existed_at(review, named.made_at):
            return _reviewed(review.version)
        if _existed_at(review, self.listed.made_at):
            return _reviewed(self.record.version)

        if self.listed.number == 1:
            return UNKNOWN_TEXT
        if not self.versions:
            # It has been edited since, so edits are not to be counted from the present version.
            return ReviewedText(counted_from=f"before {self.record.version}")

        earlier = [version for version in self.versions if _existed_at(review, version.made_at)]
        if not earlier:
            return UNKNOWN_TEXT

        in_force = earlier[-1]
        is_next_deleted = VersionName(in_force.number + 1).find_in(self.versions) is None
        if is_next_deleted:
            return UNKNOWN_TEXT  # That one may have been made in time too.
        name = VersionName(in_force.number, in_force.made_at if self.is_renumbered else None)
        return _reviewed(str(name))

    def compare(self, from_version: str) -> Comparison:
        change = Change(from_version=from_version, to_version=self.record.version)
        stored = self.known.change
        if stored and replace(stored, link="") == change and not self.ask_again:
            return Comparison(stored)  # It was tried, and all that is known is that they differ.

        old = self._find_version(from_version)
        if old is None:
            return Comparison(change)
        new = VersionName(self.listed.number, self.listed.made_at).find_in(self.versions)
        if new is None:
            return Comparison(change)
        return self._compare_versions(old, new, change)

    @cached_property
    def versions(self) -> list[PageVersion]:
        """The earliest first. There are none if Confluence refuses them."""
        try:
            return sorted(self.site.fetch_versions(self.page_id), key=attrgetter("number"))
        except StatusError as error:
            self._note_refusal(error, "its versions")
            return []

    def _name_listed_version(self) -> str:
        name_with_time = str(VersionName(self.listed.number, self.listed.made_at))
        last_seen = self.known.record
        last_name = VersionName.parse(last_seen.version)
        if last_name is None or last_seen.updated_at is None:
            return str(self.listed.number)

        last_version = VersionName(last_name.number, last_seen.updated_at)
        if last_version.fits(self.listed):
            return last_seen.version
        if last_name.made_at is not None or self.listed.number <= last_name.number:
            return name_with_time

        # Further edits may have made up for a deleted version. It matters only if there is a review.
        namesake = last_name.find_in(self.versions) if self.known.reviewed_version else None
        if namesake is not None and not last_version.fits(namesake):
            return name_with_time
        return str(self.listed.number)

    def _find_version(self, recorded_name: str) -> PageVersion | None:
        name = VersionName.parse(recorded_name)
        if name is None:
            return None

        if self.is_renumbered and name.made_at is None:
            if recorded_name != self.known.record.version:
                return None
            name = VersionName(name.number, self.known.record.updated_at)
        return name.find_in(self.versions)

    def _compare_versions(self, old: PageVersion, new: PageVersion, change: Change) -> Comparison:
        edits = [version for version in reversed(self.versions) if old.number < version.number <= new.number]
        change = replace(change, link=self._build_link(old, new))

        old_text = self._read_text(old)
        new_text = self._read_text(new) if old_text else None
        if old_text is None or new_text is None:
            return Comparison(change)

        names = self.site.find_names({edit.author_id for edit in edits})
        change = replace(change, edits=tuple(Edit(names[edit.author_id], clock(edit.made_at).today) for edit in edits))
        messages = [edit.message for edit in edits] if self.show_changes else None
        comparison = compare_texts(old_text.text, new_text.text, change, messages=messages)
        if comparison.details is None:
            return comparison

        details = self._name_mentions(comparison.details, old_text.mentioned_ids | new_text.mentioned_ids)
        return Comparison(comparison.change, details)

    def _read_text(self, version: PageVersion) -> PageText | None:
        if version.number not in self.texts:
            body = self._fetch_body(version)
            self.texts[version.number] = None if body is None else read_storage(body, self.record.space)
        return self.texts[version.number]

    def _fetch_body(self, version: PageVersion) -> str | None:
        wanted = f"the text of version {version.number}"
        try:
            body = self.site.fetch_body(self.page_id, version.number, is_latest=version == self.versions[-1])
        except StatusError as error:
            self._note_refusal(error, wanted)
            return None

        if body is None:
            self.refusal = f"Confluence did not give {wanted}"
        return body

    def _note_refusal(self, error: StatusError, wanted: str) -> None:
        """Any other status ends the run, as it would during the listing."""
        if error.status_code not in REFUSING_STATUSES:
            raise error
        self.refusal = f"Confluence answered {error.status_code} when asked for {wanted}"

    def _name_mentions(self, details: ChangeDetails, user_ids: set[str]) -> ChangeDetails:
        """People are compared by their ids, so only those in the passages need to be looked up."""
        shown = " ".join(passage.heading + "".join(span.text for span in passage.spans) for passage in details.passages)
        names = self.site.find_names({user_id for user_id in user_ids if format_mention(user_id) in shown})

        passages = []
        for passage in details.passages:
            spans = tuple(replace(span, text=_insert_names(span.text, names)) for span in passage.spans)
            passages.append(replace(passage, heading=_insert_names(passage.heading, names), spans=spans))
        return replace(details, passages=tuple(passages))

    def _build_link(self, old: PageVersion, new: PageVersion) -> str:
        query = f"pageId={self.page_id}&selectedPageVersions={old.number}&selectedPageVersions={new.number}"
        return f"{self.site.web_url}/pages/diffpagesbyversion.action?{query}"


def _existed_at(review: ImportedReview, made_at: datetime) -> bool:
    """Whether a version was made by the end of the review's day, and before the review was recorded."""
    if review.recorded_at is not None and made_at > review.recorded_at:
        return False
    return clock(made_at).today <= clock(review.reviewed_at).today


def _reviewed(version: str) -> ReviewedText:
    return ReviewedText(version=version, counted_from=version)


def _insert_names(text: str, names: dict[str, str]) -> str:
    for user_id, name in names.items():
        if name:
            text = text.replace(format_mention(user_id), f"@{name}")
    return text
