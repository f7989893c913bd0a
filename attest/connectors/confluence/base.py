"""What the connectors for Confluence Cloud and Confluence Data Center share. They differ only in their APIs."""

import re
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar
from urllib.parse import quote_plus

import httpx
from django import forms
from django.utils import timezone
from msgspec import Struct, field
from msgspec.structs import replace

from attest.accounts.names import parse_owner
from attest.connectors import tree
from attest.connectors.base import CHECK_TIMEOUT_SECONDS, Connector, SyncContext, SyncResult
from attest.connectors.confluence.history import ConfluencePageHistory
from attest.connectors.confluence.versions import PageVersion
from attest.connectors.http import TIMEOUT_SECONDS, ApiClient, StatusError, basic_authorization, suppress_status
from attest.connectors.tree import Item
from attest.core import outgoing
from attest.core.errors import Refused
from attest.imports.records import Listing, Problem, Record
from attest.imports.versions import page_history

T = TypeVar("T")

# Deleting, archiving or moving a page need not change its date, so only a whole listing shows it.
LIST_ALL_EVERY = timedelta(hours=23)
# For clocks that differ and a search index that lags.
OVERLAP = timedelta(hours=1)
PERSONAL_SPACE_PREFIX = "~"
MAX_NAME_LENGTH = 200
CHECK_PAGE_SIZE = 10
DISPLAY_LINK = re.compile(r"/display/(?P<key>[^/]+)/[^/]+$")


class SpacesField(forms.CharField):
    def __init__(self) -> None:
        super().__init__(
            label="Spaces",
            help_text="Space keys, with commas between. Leave it empty for all but personal spaces.",
            required=False,
            max_length=2000,
        )


class Links(Struct, frozen=True):
    base: str = ""
    next: str | None = None
    webui: str = ""
    tinyui: str = ""


class Results(Struct, Generic[T], frozen=True):
    results: list[T]
    links: Links = field(name="_links", default=Links())


class Account(Struct, frozen=True):
    type: str


class Storage(Struct, frozen=True):
    value: str | None = None


class Body(Struct, frozen=True):
    storage: Storage = Storage()


class VersionNumber(Struct, frozen=True):
    number: int


class PageWithBody(Struct, frozen=True):
    version: VersionNumber | None = None
    body: Body | None = None


class ListedPage(NamedTuple):
    id: str
    item: Item


class ListedSpace(NamedTuple):
    key: str  # the one that it was created with
    is_archived: bool
    alias: str = ""  # the key in its links, if that was changed


class SiteState(Struct, kw_only=True, omit_defaults=True):
    """What is remembered of a site between runs."""

    listed_at: datetime | None = None  # when all its pages were last listed
    web_url: str = field(name="web", default="")
    spaces: dict[str, bool] = {}  # whether each is archived, by its key
    space_aliases: dict[str, list[str]] = {}  # the other keys that each was seen to have
    items: dict[str, Item] = {}  # by id
    emails: dict[str, str] = field(name="addresses", default_factory=dict)  # by account id; empty where it is hidden


class ConfluenceConnector(Connector):
    has_history = True
    wiki_path = ""  # where the wiki is, under the root of its API
    page_size: int  # of a listing of pages
    token_advice: str  # what to do about a token that is not accepted
    api: ApiClient

    def __init__(self, context: SyncContext) -> None:
        super().__init__(context)
        self.web_url = self.url  # until the site names its own
        self.wanted_spaces = context.get_list_setting("parts")  # as the admin typed them
        self.names: dict[str, str] = {"": ""}  # by user id; empty for someone anonymous or hidden

    @abstractmethod
    def fetch_spaces(self) -> Iterator[ListedSpace]:
        """Every space that the account can see."""

    @abstractmethod
    def fetch_pages(self, space_keys: Collection[str], *, newest_first: bool) -> Iterator[ListedPage]:
        """Unless the admin named the spaces, it may also yield pages of others."""

    @abstractmethod
    def fetch_page(self, page_id: str) -> Item: ...

    @abstractmethod
    def fetch_versions(self, page_id: str) -> list[PageVersion]: ...

    @abstractmethod
    def fetch_page_with_body(self, page_id: str, number: int, *, is_latest: bool) -> PageWithBody: ...

    @abstractmethod
    def fetch_names(self, user_ids: list[str]) -> dict[str, str]:
        """The display names of those whom the account may look up."""

    def add_related(self, state: SiteState) -> None:
        """Looks up what the pages refer to, and adds it to the state."""

    def explain_unauthorized(self, error: StatusError) -> str:
        return self._describe_refused_token()

    def sync(self) -> SyncResult:
        old = self.context.load_state(SiteState)
        if not self.context.state_json:
            old.space_aliases = self._recall_space_aliases()

        with self._sign_in(timeout=TIMEOUT_SECONDS, retry=True):
            new = self._fetch_state(old, timezone.now())

            if new == old and not self.context.has_questions:
                return SyncResult(listing=None, state=new)
            return SyncResult(listing=self._build_listing(new), state=new)

    def check(self) -> bool:
        old = self.context.load_state(SiteState)
        with self._sign_in(timeout=CHECK_TIMEOUT_SECONDS, retry=False):
            self.page_size = CHECK_PAGE_SIZE
            if self.wanted_spaces:
                spaces = self._find_named_spaces(old)
            else:
                spaces = list(islice(self.fetch_spaces(), CHECK_PAGE_SIZE))

            pages = self.fetch_pages([space.key for space in spaces], newest_first=False)
            if next(pages, None) is None:
                raise Refused("The account sees no pages. Check the spaces, and what the account may read.")
        return True

    def fetch_body(self, page_id: str, number: int, *, is_latest: bool) -> str | None:
        """A version's text in the storage format. None if the answer has none, or that of another version."""
        page = self.fetch_page_with_body(page_id, number, is_latest=is_latest)
        if page.body is None or page.version is None or page.version.number != number:
            return None
        return page.body.storage.value

    def find_names(self, user_ids: Collection[str]) -> dict[str, str]:
        unknown_ids = sorted(set(user_ids) - self.names.keys())
        self.names |= dict.fromkeys(unknown_ids, "")
        self.names |= self.fetch_names(unknown_ids)
        # PostgreSQL cannot store a NUL.
        return {user_id: self.names[user_id].replace("\0", "")[:MAX_NAME_LENGTH] for user_id in user_ids}

    def paginate(self, link: str, response_type: type[Results[T]], **params: Any) -> Iterator[T]:
        response = self.api.get(link, response_type, params)
        self.web_url = response.links.base or self.web_url
        yield from response.results

        while response.links.next:
            # A link may hold the cursor alone, without the filters and the expansions.
            next_url = httpx.URL(response.links.next)
            lost_params = {name: value for name, value in params.items() if name not in next_url.params}
            next_link = str(next_url.copy_merge_params(lost_params)) if lost_params else response.links.next
            response = self.api.get(next_link, response_type)
            yield from response.results

    @contextmanager
    def _sign_in(self, *, timeout: float, retry: bool) -> Iterator[None]:
        root = self.url.removesuffix(self.wiki_path)
        with outgoing.client(timeout=timeout) as http:
            self.api = ApiClient(http, root, self._authorize, self.context.reporter, retry=retry)
            try:
                self._check_signed_in()
                yield
            except StatusError as error:
                if error.status_code != 401:
                    raise
                raise Refused(self.explain_unauthorized(error)) from None

    def _authorize(self) -> str:
        self.context.keep_alive()
        user = self.context.get_setting("user")
        if user:
            return basic_authorization(user, self.context.secret)
        return f"Bearer {self.context.secret}"

    def _check_signed_in(self) -> None:
        """A token that has expired may be taken for a visitor, who sees the public spaces alone."""
        try:
            account = self.api.get(f"{self.wiki_path}/rest/api/user/current", Account)
        except StatusError as error:
            if error.status_code != 403:
                raise
            raise Refused(
                f"{error} If it may use Confluence, its token may have expired. {self.token_advice}"
            ) from None

        if account.type == "anonymous":
            raise Refused(self._describe_refused_token())

    def _describe_refused_token(self) -> str:
        return f"Confluence did not accept the token, which may have expired. {self.token_advice}"

    def _recall_space_aliases(self) -> dict[str, list[str]]:
        """Saving a connection empties its state, but the links in the register still show each space's keys."""
        aliases = defaultdict(set)
        for known in self.context.recall().pages.values():
            for link in known.record.aliases:
                match = DISPLAY_LINK.search(link)
                if match and match["key"] != known.record.space:
                    aliases[known.record.space].add(match["key"])
        return {space: sorted(keys) for space, keys in aliases.items()}

    def _fetch_state(self, old: SiteState, now: datetime) -> SiteState:
        spaces = self._choose_spaces(old)
        new = SiteState(web_url=self.web_url)
        for space in spaces:
            new.spaces[space.key] = space.is_archived
            if aliases := _list_aliases(space, old):
                new.space_aliases[space.key] = aliases

        since = self._changes_needed_since(old, new, now)
        if since is None:
            new.listed_at = now
            pages = self.context.reporter.counting("Pages listed", self.fetch_pages(new.spaces, newest_first=False))
            new.items = {page.id: page.item for page in pages}
            new.items |= self._fetch_overlooked_pages(old, new)
        else:
            new.listed_at = old.listed_at
            new.items = old.items | self._fetch_changed_pages(new.spaces, since)
            new.emails = dict(old.emails)

        new.items = {item_id: item for item_id, item in new.items.items() if item.folder or item.space in new.spaces}
        self.add_related(new)
        return new

    def _choose_spaces(self, old: SiteState) -> list[ListedSpace]:
        if self.wanted_spaces:
            return self._find_named_spaces(old)
        return [space for space in self.fetch_spaces() if not space.key.startswith(PERSONAL_SPACE_PREFIX)]

    def _find_named_spaces(self, old: SiteState) -> list[ListedSpace]:
        """A space may be named by its first key, its present one, or one that it had at an earlier run."""
        found = []
        missing_keys = self.wanted_spaces
        for space in self.fetch_spaces():
            keys = {space.key, *_list_aliases(space, old)}
            if keys.isdisjoint(missing_keys):
                continue

            found.append(space)
            missing_keys = [key for key in missing_keys if key not in keys]
            if not missing_keys:
                return found
        raise Refused(f"The account sees no space with the key {missing_keys[0]!r}. Check the key and its letter case.")

    def _changes_needed_since(self, old: SiteState, new: SiteState, now: datetime) -> datetime | None:
        """None if this run must list all the pages."""
        if self.context.full_sync_requested or self.context.last_synced_at is None:
            return None
        if old.listed_at is None or now - old.listed_at >= LIST_ALL_EVERY:
            return None
        if new.spaces.keys() != old.spaces.keys() or new.space_aliases != old.space_aliases:
            return None
        return self.context.last_synced_at - OVERLAP

    def _fetch_changed_pages(self, space_keys: Collection[str], since: datetime) -> dict[str, Item]:
        changed = {}
        pages = self.fetch_pages(space_keys, newest_first=True)
        for page in self.context.reporter.counting("Changed pages listed", pages):
            if page.item.updated_at and page.item.updated_at < since:
                break
            changed[page.id] = page.item
        return changed

    def _fetch_overlooked_pages(self, old: SiteState, new: SiteState) -> dict[str, Item]:
        """A deletion during a listing can shift a page out of it, so each missing page is asked for by its id."""
        if not new.items:
            return {}

        found = {}
        for page_id, item in old.items.items():
            if page_id not in new.items and item.space in new.spaces:
                with suppress_status(403, 404):
                    found[page_id] = self.fetch_page(page_id)
        return found

    def _build_listing(self, state: SiteState) -> Listing:
        """Reads the history of tracked pages alone."""
        memory = self.context.recall(tracked_only=True)
        is_newly_saved = not self.context.state_json

        records = []
        findings = {}
        problems = []
        for page_id, item in self.context.reporter.counting("Pages checked", state.items.items(), len(state.items)):
            if item.folder:
                continue
            record = self._build_record(state, page_id, item)
            known = memory.pages.get(record.id)
            if known is None:
                records.append(record)
                continue
            if not item.version:
                records.append(replace(record, version=known.record.version, updated_at=known.record.updated_at))
                problems.append(_describe_missing_version(record))
                continue

            history = ConfluencePageHistory(
                self, page_id, record, known, show_changes=memory.show_changes, ask_again=is_newly_saved
            )
            records.append(history.record)
            page_findings = page_history.examine(history, history.record, known)
            if page_findings is not None:
                findings[record.id] = page_findings
            if history.refusal:
                problems.append(_describe_refusal(record, history.refusal))
        return Listing(records, problems, complete=True, findings=findings)

    def _build_record(self, state: SiteState, page_id: str, page: Item) -> Record:
        is_archived = page.archived or state.spaces[page.space]
        owner = state.emails.get(page.owner) or self.context.get_setting("default_owner")
        return Record(
            id=f"{self.context.source_name}/{page_id}",
            url=state.web_url + page.links[0],
            aliases=tuple(state.web_url + link for link in _list_other_links(state, page_id, page)),
            title=page.title,
            space=page.space,
            path=tree.build_path(state.items, page),
            version=page.version,
            updated_at=page.updated_at,
            approval_state="retired" if is_archived else None,
            default_owner=parse_owner(owner),
        )


def _describe_refusal(record: Record, refusal: str) -> Problem:
    message = f"{refusal}, so Attest cannot tell what has changed in “{record.title}”. Check what the account may read."
    return Problem(message, file=record.id)


def _describe_missing_version(record: Record) -> Problem:
    message = (
        f"Confluence gives no version of “{record.title}”, so Attest cannot tell whether it has changed. "
        "Publishing the page again may give it one."
    )
    return Problem(message, file=record.id)


def _list_aliases(space: ListedSpace, old: SiteState) -> list[str]:
    """Confluence names only a space's first key and its present one, but links with those between still work."""
    aliases = {*old.space_aliases.get(space.key, ()), space.alias}
    return sorted(aliases - {"", space.key})


def _list_other_links(state: SiteState, page_id: str, page: Item) -> list[str]:
    """Every form of link to the page but the first, which is its URL."""
    links = [*page.links, f"/pages/viewpage.action?pageId={page_id}"]
    for key in (page.space, *state.space_aliases.get(page.space, ())):
        links.append(f"/display/{key}/{quote_plus(page.title)}")

    distinct_links = [link for link in dict.fromkeys(links) if link]
    return distinct_links[1:]
