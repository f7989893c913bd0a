"""A SharePoint site's document libraries, through Microsoft Graph's delta feed."""

import time
from collections.abc import Iterator
from datetime import datetime
from typing import Generic, TypeVar
from urllib.parse import quote, urlsplit

from msgspec import Struct, field

from attest.connectors import mirror
from attest.connectors.context import Findings, Visit
from attest.connectors.http import Api, Rejected, unless
from attest.connectors.mirror import Item
from attest.core import outgoing
from attest.core.errors import Refused
from attest.imports.records import Listing, Record

T = TypeVar("T")
LOGIN, GRAPH = "https://login.microsoftonline.com", "https://graph.microsoft.com"
SELECT = "id,name,eTag,file,root,deleted,parentReference,lastModifiedDateTime,sharepointIds"
RENEW_EARLY = 300


class Token(Struct, frozen=True):
    access_token: str
    expires_in: int


class Values(Struct, Generic[T], frozen=True):
    value: list[T]
    next: str = field(name="@odata.nextLink", default="")
    delta: str = field(name="@odata.deltaLink", default="")


class Place(Struct, frozen=True, rename="camel"):
    """A site or a library."""

    id: str
    web_url: str
    name: str = ""


class File(Struct, frozen=True):
    hashes: dict[str, str | None] = {}


class DriveItem(Struct, frozen=True, rename="camel"):
    id: str
    name: str = ""
    e_tag: str = ""
    file: File | None = None
    root: object = None
    deleted: object = None
    parent_reference: dict[str, object] = {}
    last_modified_date_time: datetime | None = None
    sharepoint_ids: dict[str, str | None] = {}


class Library(Struct):
    place: Place
    delta: str = ""
    items: dict[str, Item] = {}


class SharePoint:
    def __init__(self, visit: Visit) -> None:
        self.visit, self.connection = visit, visit.connection
        self.token, self.expires = "", 0.0

    def read(self) -> Findings:
        old, address = self.visit.recall(dict[str, Library]), urlsplit(self.connection.url)
        with outgoing.client(timeout=60) as http:
            self.login, self.api = Api(http, LOGIN, lambda: ""), Api(http, GRAPH, self._authorization)
            site = self.api.ask(f"/v1.0/sites/{address.hostname}{address.path and ':'}{address.path}", Place)
            new = {place.id: self._caught_up(place, old.get(place.id)) for place in self._libraries(site)}
        if _contents(new) == _contents(old):
            return Findings(None, new)
        records = [record for library in new.values() for record in self._records(site, library)]
        return Findings(Listing(records, complete=True), new)

    def _authorization(self) -> str:
        self.visit.keep_alive()
        if time.monotonic() >= self.expires:
            form = {"client_id": self.connection.user, "client_secret": self.visit.secret}
            form |= {"grant_type": "client_credentials", "scope": f"{GRAPH}/.default"}
            try:
                token = self.login.ask(f"/{quote(self.connection.tenant, '')}/oauth2/v2.0/token", Token, data=form)
            except Rejected as error:
                if error.code in (400, 401):
                    raise Refused(
                        "Microsoft refused the tenant, the application or its secret. Check the credentials."
                    ) from None
                raise
            self.token, self.expires = token.access_token, time.monotonic() + token.expires_in - RENEW_EARLY
        return f"Bearer {self.token}"

    def _each(self, link: str, shape: type[Values[T]]) -> Iterator[Values[T]]:
        while link:
            yield (answer := self.api.ask(link, shape))
            link = answer.next

    def _libraries(self, site: Place) -> list[Place]:
        places = [
            place for answer in self._each(f"/v1.0/sites/{site.id}/drives", Values[Place]) for place in answer.value
        ]
        names, wanted = [place.name for place in places], self.connection.wanted
        if missing := [name for name in wanted if name not in names]:
            raise Refused(f"The site has no library {missing[0]!r}. It has: {', '.join(names)}.")
        return [place for place in places if place.name in wanted or not wanted]

    def _caught_up(self, place: Place, old: Library | None) -> Library:
        if old:
            with unless(410):  # the link has expired, and the library is listed afresh
                return self._follow(place, old.delta, dict(old.items))
        return self._follow(place, f"/v1.0/drives/{place.id}/root/delta?$select={SELECT}", {})

    def _follow(self, place: Place, link: str, items: dict[str, Item]) -> Library:
        for answer in self._each(link, Values[DriveItem]):
            for one in answer.value:
                if one.deleted is None:
                    items[one.id] = _item(one)
                else:
                    items.pop(one.id, None)
        if not answer.delta:
            raise Refused(f"The listing of {place.name} broke off before its end.")
        return Library(place, answer.delta, items)

    def _records(self, site: Place, library: Library) -> Iterator[Record]:
        for key, item in library.items.items():
            # What was in a deleted folder is not always reported itself.
            if not item.folder and not mirror.ancestry(library.items, item)[0].parent:
                path = mirror.path(library.items, item)
                yield Record(
                    id=f"{self.connection.name}/{key}",
                    url=f"{library.place.web_url}/{quote(path)}",
                    aliases=tuple(site.web_url + link for link in item.links),
                    title=item.title.rpartition(".")[0] or item.title,
                    space=library.place.name,
                    path=path,
                    version=item.version,
                    updated_at=item.updated_at,
                    default_owner=self.connection.default_owner,
                )


def _item(one: DriveItem) -> Item:
    if one.root is not None:
        return Item(title="", folder=True)
    parent, guid = str(one.parent_reference.get("id") or ""), one.sharepoint_ids.get("listItemUniqueId")
    if one.file is None:
        return Item(title=one.name, parent=parent, folder=True)
    return Item(
        title=one.name,
        parent=parent,
        # The entity tag also changes with a rename, which is no reason to ask for a review.
        version=one.file.hashes.get("quickXorHash") or one.e_tag,
        updated_at=one.last_modified_date_time,
        links=(f"/_layouts/15/Doc.aspx?sourcedoc=%7B{guid}%7D",) if guid else (),
    )


def _contents(libraries: dict[str, Library]) -> list[object]:
    return [(library.place, library.items) for library in libraries.values()]
