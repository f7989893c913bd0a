"""Keeps a mirror of a Confluence site's pages. Cloud and Data Center differ only in how they are asked."""

from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import takewhile
from typing import Any, Generic, TypeVar
from urllib.parse import quote_plus

from django.utils import timezone
from msgspec import Struct, field

from attest.accounts.names import owner_name
from attest.connectors import mirror
from attest.connectors.context import Findings, Visit
from attest.connectors.http import Api, unless
from attest.connectors.mirror import Item
from attest.core import outgoing
from attest.core.errors import Refused
from attest.imports.records import Listing, Record

T = TypeVar("T")
# Deleting, archiving or moving a page need not change its date, so only a whole listing shows it.
LIST_ALL_EVERY = timedelta(hours=23)
# For clocks that differ and a search index that lags.
OVERLAP = timedelta(hours=1)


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


class Remembered(Struct):
    listed_at: datetime | None = None
    web: str = ""
    spaces: dict[str, bool] = {}  # whether each is archived
    items: dict[str, Item] = {}
    addresses: dict[str, str] = {}  # by account id; empty where it is hidden


class Site(ABC):
    """`context` is the path of the wiki under the root of its API."""

    context = ""

    def __init__(self, visit: Visit) -> None:
        self.visit, self.connection = visit, visit.connection
        self.root = self.connection.url.removesuffix(self.context)
        self.web = self.connection.url

    @abstractmethod
    def spaces(self) -> dict[str, bool]:
        """Every space that the account can see, and whether it is archived."""

    @abstractmethod
    def pages(self, newest_first: bool) -> Iterator[tuple[str, Item]]: ...

    @abstractmethod
    def page(self, page_id: str) -> Item: ...

    def complete(self, new: Remembered) -> None:  # noqa: B027
        """Looks up what the pages refer to."""

    def read(self) -> Findings:
        old, now, synced_at = self.visit.recall(Remembered), timezone.now(), self.connection.synced_at
        with outgoing.client(timeout=60) as http:
            self.api = Api(http, self.root, self._authorization)
            # A token that has expired may be taken for a visitor, who sees the public spaces alone.
            if self.api.ask(f"{self.context}/rest/api/user/current", Account).type == "anonymous":
                raise Refused("Confluence did not accept the token. Check the credentials.")
            spaces, listed_lately = self._chosen_spaces(), old.listed_at and now - old.listed_at < LIST_ALL_EVERY
            if listed_lately and synced_at and spaces.keys() == old.spaces.keys() and not self.connection.thorough:
                since = synced_at - OVERLAP
                recent = takewhile(lambda page: (page[1].updated_at or now) >= since, self.pages(newest_first=True))
                new = Remembered(old.listed_at, self.web, spaces, old.items | dict(recent), dict(old.addresses))
            else:
                new = Remembered(now, self.web, spaces, dict(self.pages(newest_first=False)))
                new.items |= self._overlooked(old, new)
            new.items = {key: item for key, item in new.items.items() if item.folder or item.space in new.spaces}
            self.complete(new)
        return Findings(None if new == old else Listing(self._records(new), complete=True), new)

    def each(self, link: str, shape: type[Results[T]], **params: Any) -> Iterator[T]:
        answer = self.api.ask(link, shape, params=params)
        self.web = answer.links.base or self.web
        yield from answer.results
        while answer.links.next:
            answer = self.api.ask(answer.links.next, shape)
            yield from answer.results

    def _authorization(self) -> str:
        self.visit.keep_alive()
        user, secret = self.connection.user, self.visit.secret
        return f"Basic {b64encode(f'{user}:{secret}'.encode()).decode()}" if user else f"Bearer {secret}"

    def _chosen_spaces(self) -> dict[str, bool]:
        spaces, wanted = self.spaces(), self.connection.wanted
        if missing := [key for key in wanted if key not in spaces]:
            raise Refused(f"The account sees no space with the key {missing[0]!r}. Check the key and its letter case.")
        return {key: spaces[key] for key in wanted or spaces if wanted or not key.startswith("~")}

    def _overlooked(self, old: Remembered, new: Remembered) -> dict[str, Item]:
        """A deletion during a listing can shift a page out of it, so each missing one is asked for by its id."""
        found = {}
        for key, item in old.items.items() if new.items else ():
            if key not in new.items and item.space in new.spaces:
                with unless(403, 404):
                    found[key] = self.page(key)
        return found

    def _records(self, site: Remembered) -> list[Record]:
        return [
            Record(
                id=f"{self.connection.name}/{key}",
                url=site.web + item.links[0],
                aliases=tuple(site.web + link for link in _other_links(key, item)),
                title=item.title,
                space=item.space,
                path=mirror.path(site.items, item),
                version=item.version,
                updated_at=item.updated_at,
                approval_state="retired" if item.archived or site.spaces[item.space] else None,
                default_owner=owner_name(site.addresses.get(item.owner) or self.connection.default_owner),
            )
            for key, item in site.items.items()
            if not item.folder
        ]


def _other_links(key: str, page: Item) -> list[str]:
    links = *page.links, f"/pages/viewpage.action?pageId={key}", f"/display/{page.space}/{quote_plus(page.title)}"
    return [link for link in dict.fromkeys(links) if link][1:]
