"""Confluence Data Center, through its REST API. It has no page owners, and archives only whole spaces."""

import re
from collections.abc import Collection, Iterator
from datetime import datetime

from msgspec import Struct, field

from attest.connectors.confluence.base import (
    ConfluenceConnector,
    Links,
    ListedPage,
    ListedSpace,
    PageWithBody,
    Results,
    SpacesField,
)
from attest.connectors.confluence.versions import PageVersion
from attest.connectors.forms import AddressField, ConnectionForm, SecretField
from attest.connectors.http import suppress_status
from attest.connectors.registry import register
from attest.connectors.tree import Item

API = "/rest/api"
EXPERIMENTAL_API = "/rest/experimental"
EXPAND = "space,version,ancestors"
PAGE_SIZE = 200
PATH_WITHIN_SITE = re.compile(r"(?<!/)/((display|spaces|pages)/.*|\w+\.action)$")


class ConfluenceDataCenterForm(ConnectionForm):
    url = AddressField(label="Site", help_text="Such as https://wiki.example.org")
    secret = SecretField(
        label="Personal access token", help_text="Attest sees the pages that the token's account sees."
    )
    parts = SpacesField()


class Space(Struct, frozen=True):
    key: str


class User(Struct, frozen=True, rename="camel"):
    user_key: str | None = None  # None for someone anonymous
    display_name: str | None = None


class Version(Struct, frozen=True):
    number: int
    when: datetime
    by: User | None = None
    message: str | None = None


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


@register
class ConfluenceDataCenterConnector(ConfluenceConnector):
    kind = "confluence_data_center"
    label = "Confluence Data Center"
    form_class = ConfluenceDataCenterForm
    address_example = "https://wiki.example.org"
    page_size = PAGE_SIZE
    token_advice = "Check the credentials: the account's list of personal access tokens shows when each expires."

    @classmethod
    def trim_address(cls, url: str) -> str:
        return PATH_WITHIN_SITE.sub("", url, count=1)

    def fetch_spaces(self) -> Iterator[ListedSpace]:
        for status in ("current", "archived"):
            for space in self.paginate(f"{API}/space", Results[Space], status=status, limit=PAGE_SIZE):
                yield ListedSpace(space.key, is_archived=status == "archived")

    def fetch_pages(self, space_keys: Collection[str], *, newest_first: bool) -> Iterator[ListedPage]:
        if newest_first:
            yield from self._list_pages("content/search", cql=self._build_newest_first_query())
            return

        with suppress_status(400, 404):  # a release before 7.18 takes `scan` for a page's id
            yield from self._scan_pages()
            return
        # Paging by offset through a whole site can slow it down for everyone.
        for key in space_keys:
            yield from self._list_pages("content", type="page", spaceKey=key)

    def fetch_page(self, page_id: str) -> Item:
        page = self.api.get(f"{API}/content/{page_id}", Page, {"expand": EXPAND})
        return _build_item(page)

    def fetch_versions(self, page_id: str) -> list[PageVersion]:
        with suppress_status(404):  # a release in which this is no longer experimental
            return self._list_versions(EXPERIMENTAL_API, page_id)
        return self._list_versions(API, page_id)

    def fetch_page_with_body(self, page_id: str, number: int, *, is_latest: bool) -> PageWithBody:
        params = {"expand": "body.storage,version"}
        if not is_latest:
            params |= {"status": "historical", "version": str(number)}
        return self.api.get(f"{API}/content/{page_id}", PageWithBody, params)

    def fetch_names(self, user_ids: list[str]) -> dict[str, str]:
        names = {}
        for user_id in user_ids:
            with suppress_status(400, 403, 404):
                user = self.api.get(f"{API}/user", User, {"key": user_id})
                names[user_id] = user.display_name or ""
        return names

    def _list_versions(self, api: str, page_id: str) -> list[PageVersion]:
        versions = []
        for version in self.paginate(f"{api}/content/{page_id}/version", Results[Version], limit=PAGE_SIZE):
            author = version.by or User()
            author_id = author.user_key or ""
            if author_id:
                self.names[author_id] = author.display_name or ""

            message = version.message or ""
            versions.append(
                PageVersion(number=version.number, made_at=version.when, author_id=author_id, message=message)
            )
        return versions

    def _scan_pages(self) -> Iterator[ListedPage]:
        if not self.wanted_spaces:
            yield from self._list_pages("content/scan", type="page")
        for key in self.wanted_spaces:
            yield from self._list_pages("content/scan", type="page", spaceKey=key)

    def _list_pages(self, path: str, **params: str) -> Iterator[ListedPage]:
        for page in self.paginate(f"{API}/{path}", Results[Page], expand=EXPAND, limit=self.page_size, **params):
            yield ListedPage(page.id, _build_item(page))

    def _build_newest_first_query(self) -> str:
        condition = "type = page"
        if self.wanted_spaces:
            quoted_keys = ",".join(f'"{key}"' for key in self.wanted_spaces)
            condition += f" and space in ({quoted_keys})"
        return f"{condition} order by lastmodified desc"


def _build_item(page: Page) -> Item:
    """A page in the trash is in no space."""
    return Item(
        title=page.title,
        parent=page.ancestors[-1].id if page.ancestors else "",
        space=page.space.key if page.status == "current" else "",
        version=str(page.version.number),
        updated_at=page.version.when,
        links=(page.links.webui, page.links.tinyui),
    )
