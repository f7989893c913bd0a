"""Confluence Cloud's REST API, version 2."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct, field

from attest.connectors.confluence import Links, Remembered, Results, Site
from attest.connectors.http import unless
from attest.connectors.mirror import Item

API = "/wiki/api/v2"
LIMIT = 250


class Space(Struct, frozen=True):
    id: str
    key: str
    status: str = "current"


class Version(Struct, frozen=True, rename="camel"):
    number: int
    created_at: datetime


class Content(Struct, frozen=True, rename="camel", kw_only=True):
    id: str
    title: str
    parent_id: str | None = None
    parent_type: str | None = None


class Page(Content, frozen=True, kw_only=True):
    status: str
    space_id: str
    version: Version
    owner_id: str | None = None
    links: Links = field(name="_links")


class User(Struct, frozen=True, rename="camel"):
    account_id: str
    email: str | None = None


class Cloud(Site):
    context = "/wiki"

    def spaces(self) -> dict[str, bool]:
        spaces = list(self.each(f"{API}/spaces", Results[Space], limit=LIMIT))
        self.keys, self.folders = {space.id: space.key for space in spaces}, set[str]()
        return {space.key: space.status == "archived" for space in spaces}

    def pages(self, newest_first: bool) -> Iterator[tuple[str, Item]]:
        wanted = self.connection.wanted
        only = {"space-id": ",".join(one for one, key in self.keys.items() if key in wanted)} if wanted else {}
        sort = "-modified-date" if newest_first else "id"
        for page in self.each(f"{API}/pages", Results[Page], limit=LIMIT, sort=sort, **only):
            yield page.id, self._item(page)

    def page(self, page_id: str) -> Item:
        return self._item(self.api.ask(f"{API}/pages/{page_id}", Page))

    def complete(self, new: Remembered) -> None:
        self.folders &= {item.parent for item in new.items.values()}
        while self.folders:
            if (key := self.folders.pop()) not in new.items:
                with unless(404):
                    folder = self.api.ask(f"{API}/folders/{key}", Content)
                    new.items[key] = Item(title=folder.title, parent=self._parent(folder), folder=True)
        accounts = sorted({item.owner for item in new.items.values() if item.owner} - new.addresses.keys())
        new.addresses |= dict.fromkeys(accounts, "")
        for start in range(0, len(accounts), LIMIT):
            # An account that may not view profiles still reads the pages.
            with unless(403, 404):
                users = self.api.ask(f"{API}/users-bulk", Results[User], json={"accountIds": accounts[start:][:LIMIT]})
                new.addresses |= {user.account_id: user.email or "" for user in users.results}

    def _item(self, page: Page) -> Item:
        """A page in the trash is in no space."""
        return Item(
            title=page.title,
            parent=self._parent(page),
            space=self.keys.get(page.space_id, "") if page.status in ("current", "archived") else "",
            version=str(page.version.number),
            updated_at=page.version.created_at,
            archived=page.status == "archived",
            owner=page.owner_id or "",
            links=(page.links.webui, page.links.tinyui),
        )

    def _parent(self, content: Content) -> str:
        if content.parent_id and content.parent_type == "folder":
            self.folders.add(content.parent_id)
        return content.parent_id or ""
