"""Confluence Data Center's REST API. It has no page owners, and archives only whole spaces."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct, field

from attest.connectors.confluence import Links, Results, Site
from attest.connectors.mirror import Item

API = "/rest/api"
EXPAND = "space,version,ancestors"
LIMIT = 200


class Space(Struct, frozen=True):
    key: str


class Version(Struct, frozen=True):
    number: int
    when: datetime


class Ancestor(Struct, frozen=True):
    id: str


class Page(Struct, frozen=True, kw_only=True):
    id: str
    title: str
    status: str
    space: Space
    version: Version
    ancestors: list[Ancestor] = []  # the root first
    links: Links = field(name="_links")


class DataCenter(Site):
    def spaces(self) -> dict[str, bool]:
        return {
            space.key: status == "archived"
            for status in ("current", "archived")
            for space in self.each(f"{API}/space", Results[Space], status=status, limit=LIMIT)
        }

    def pages(self, newest_first: bool) -> Iterator[tuple[str, Item]]:
        wanted = self.connection.wanted
        if newest_first:
            only = " and space in ({})".format(",".join(f'"{key}"' for key in wanted)) if wanted else ""
            requests = [("content/search", {"cql": f"type = page{only} order by lastmodified desc"})]
        else:
            requests = [("content", {"type": "page", "spaceKey": key}) for key in wanted]
        for link, params in requests or [("content", {"type": "page"})]:
            for page in self.each(f"{API}/{link}", Results[Page], expand=EXPAND, limit=LIMIT, **params):
                yield page.id, _item(page)

    def page(self, page_id: str) -> Item:
        return _item(self.api.ask(f"{API}/content/{page_id}", Page, params={"expand": EXPAND}))


def _item(page: Page) -> Item:
    """A page in the trash is in no space."""
    return Item(
        title=page.title,
        parent=page.ancestors[-1].id if page.ancestors else "",
        space=page.space.key if page.status == "current" else "",
        version=str(page.version.number),
        updated_at=page.version.when,
        links=(page.links.webui, page.links.tinyui),
    )
