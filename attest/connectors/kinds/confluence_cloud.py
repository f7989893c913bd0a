"""Confluence Cloud, through version 2 of its REST API."""

import re
from collections.abc import Collection, Iterator
from datetime import datetime

from django import forms
from msgspec import Struct, field

from attest.connectors.base import SyncContext
from attest.connectors.confluence.base import (
    ConfluenceConnector,
    Links,
    ListedPage,
    ListedSpace,
    PageWithBody,
    Results,
    SiteState,
    SpacesField,
)
from attest.connectors.confluence.versions import PageVersion
from attest.connectors.forms import AddressField, ConnectionForm, SecretField
from attest.connectors.http import StatusError, suppress_status
from attest.connectors.registry import register
from attest.connectors.tree import Item
from attest.core import bulk
from attest.core.errors import Refused

API = "/wiki/api/v2"
PAGE_SIZE = 250
WIKI_PATH_AND_REST = re.compile("(?<!/)/wiki(/.*)?$")
GATEWAY = "https://api.atlassian.com/ex/confluence/CLOUD-ID"
GATEWAY_PATH = re.compile("/ex/confluence/[^/]+/wiki$")
SCOPES = (
    "read:content-details:confluence",
    "read:space:confluence",
    "read:page:confluence",
    "read:folder:confluence",
    "read:whiteboard:confluence",
    "read:database:confluence",
    "read:embed:confluence",
    "read:user:confluence",
)
# What can stand above a page without being one, and where the API has it.
CONTAINER_PATHS = {"folder": "folders", "whiteboard": "whiteboards", "database": "databases", "embed": "embeds"}


class ConfluenceCloudForm(ConnectionForm):
    url = AddressField(
        label="Site",
        help_text=f"Such as https://example.atlassian.net/wiki. For a token with scopes, enter {GATEWAY} instead.",
    )
    user = forms.CharField(
        label="Account's e-mail address", help_text="Attest sees the pages that this account sees.", max_length=254
    )
    secret = SecretField(
        label="API token", help_text="Made under Security in that Atlassian account. It expires within a year."
    )
    parts = SpacesField()


class Space(Struct, frozen=True, rename="camel"):
    id: str
    key: str
    current_active_alias: str | None = None
    status: str = "current"


class Version(Struct, frozen=True, rename="camel"):
    number: int
    created_at: datetime
    author_id: str | None = None
    message: str | None = None


class Content(Struct, frozen=True, rename="camel", kw_only=True):
    """A page, or a container such as a folder."""

    id: str
    title: str | None = None
    parent_id: str | None = None
    parent_type: str | None = None


class Page(Content, frozen=True, kw_only=True):
    status: str
    space_id: str
    version: Version | None = None
    owner_id: str | None = None
    links: Links = field(name="_links")


class User(Struct, frozen=True, rename="camel"):
    account_id: str
    email: str | None = None
    display_name: str | None = None


@register
class ConfluenceCloudConnector(ConfluenceConnector):
    kind = "confluence_cloud"
    label = "Confluence Cloud"
    form_class = ConfluenceCloudForm
    address_example = "https://example.atlassian.net/wiki"
    wiki_path = "/wiki"
    page_size = PAGE_SIZE
    token_advice = (
        "Check the credentials: every API token expires within a year, "
        f"and one with scopes works only at the address {GATEWAY}."
    )

    def __init__(self, context: SyncContext) -> None:
        super().__init__(context)
        self.space_keys: dict[str, str] = {}  # by id
        self.container_paths: dict[str, str] = {}  # by id, for those that were named as a parent in this run

    @classmethod
    def trim_address(cls, url: str) -> str:
        return WIKI_PATH_AND_REST.sub("", url, count=1) + cls.wiki_path

    @classmethod
    def is_same_server(cls, url: str, other_url: str) -> bool:
        """At the gateway, all sites have one origin."""
        is_same_site = GATEWAY_PATH.findall(url) == GATEWAY_PATH.findall(other_url)
        return is_same_site and super().is_same_server(url, other_url)

    def explain_unauthorized(self, error: StatusError) -> str:
        if error.mentions("scope does not match"):
            return f"The token lacks a scope. Enter a new one that has all of these: {', '.join(SCOPES)}."
        return super().explain_unauthorized(error)

    def fetch_spaces(self) -> Iterator[ListedSpace]:
        for space in self.paginate(f"{API}/spaces", Results[Space], limit=PAGE_SIZE):
            if GATEWAY_PATH.search(self.web_url):
                raise Refused("Atlassian's gateway did not name the site, so its pages would have no working links.")
            self.space_keys[space.id] = space.key
            yield ListedSpace(space.key, is_archived=space.status == "archived", alias=space.current_active_alias or "")

    def fetch_pages(self, space_keys: Collection[str], *, newest_first: bool) -> Iterator[ListedPage]:
        params = {"sort": "-modified-date" if newest_first else "id"}
        if self.wanted_spaces:
            space_ids = [space_id for space_id, key in self.space_keys.items() if key in space_keys]
            params["space-id"] = ",".join(space_ids)

        for page in self.paginate(f"{API}/pages", Results[Page], limit=self.page_size, **params):
            self._note_container(page)
            item = self._build_item(page)
            if page.version is None:
                with suppress_status(403, 404):
                    item = self.fetch_page(page.id)
            yield ListedPage(page.id, item)

    def fetch_page(self, page_id: str) -> Item:
        page = self.api.get(f"{API}/pages/{page_id}", Page)
        self._note_container(page)
        return self._build_item(page)

    def fetch_versions(self, page_id: str) -> list[PageVersion]:
        versions = self.paginate(f"{API}/pages/{page_id}/versions", Results[Version], limit=PAGE_SIZE)
        return [_build_version(version) for version in versions]

    def fetch_page_with_body(self, page_id: str, number: int, *, is_latest: bool) -> PageWithBody:
        return self.api.get(f"{API}/pages/{page_id}", PageWithBody, {"body-format": "storage", "version": number})

    def fetch_names(self, user_ids: list[str]) -> dict[str, str]:
        # A page that was brought over from Data Center can mention people by keys that are no account ids.
        with suppress_status(400):
            return {user.account_id: user.display_name or "" for user in self._fetch_users(user_ids)}
        return {}

    def add_related(self, state: SiteState) -> None:
        self._add_containers(state)
        self._add_emails(state)

    def _add_containers(self, state: SiteState) -> None:
        """Adds the containers above the state's pages, which no listing of pages holds."""
        parent_ids = {item.parent for item in state.items.values()}
        pending_ids = parent_ids & self.container_paths.keys()
        while pending_ids:
            container_id = pending_ids.pop()
            if container_id in state.items:
                continue
            with suppress_status(403, 404):
                container = self.api.get(f"{API}/{self.container_paths[container_id]}/{container_id}", Content)
                parent_id = container.parent_id or ""
                state.items[container_id] = Item(title=container.title or "", parent=parent_id, folder=True)

                self._note_container(container)
                if parent_id in self.container_paths:
                    pending_ids.add(parent_id)

    def _add_emails(self, state: SiteState) -> None:
        owner_ids = {item.owner for item in state.items.values() if item.owner}
        unknown_ids = sorted(owner_ids - state.emails.keys())
        state.emails |= dict.fromkeys(unknown_ids, "")
        for user in self._fetch_users(unknown_ids):
            state.emails[user.account_id] = user.email or ""

    def _fetch_users(self, account_ids: list[str]) -> list[User]:
        users = []
        for batch in bulk.batches(account_ids, PAGE_SIZE):
            # An account that may not view profiles still reads the pages.
            with suppress_status(403, 404):
                users += self.api.post(f"{API}/users-bulk", Results[User], json={"accountIds": batch}).results
        return users

    def _note_container(self, child: Content) -> None:
        if child.parent_id and child.parent_type in CONTAINER_PATHS:
            self.container_paths[child.parent_id] = CONTAINER_PATHS[child.parent_type]

    def _build_item(self, page: Page) -> Item:
        """A page in the trash is in no space."""
        is_in_space = page.status in ("current", "archived")
        return Item(
            title=page.title or "",
            parent=page.parent_id or "",
            space=self.space_keys.get(page.space_id, "") if is_in_space else "",
            version=str(page.version.number) if page.version else "",
            updated_at=page.version.created_at if page.version else None,
            archived=page.status == "archived",
            owner=page.owner_id or "",
            links=(page.links.webui, page.links.tinyui),
        )


def _build_version(version: Version) -> PageVersion:
    return PageVersion(
        number=version.number,
        made_at=version.created_at,
        author_id=version.author_id or "",
        message=version.message or "",
    )
