"""A SharePoint site's document libraries, through Microsoft Graph's delta feed."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Generic, TypeVar
from urllib.parse import quote, urlsplit

from django import forms
from msgspec import Struct, field
from msgspec.structs import replace

from attest.connectors import addresses, tree
from attest.connectors.base import CHECK_TIMEOUT_SECONDS, Connector, SyncContext, SyncResult
from attest.connectors.forms import AddressField, ConnectionForm, SecretField
from attest.connectors.http import TIMEOUT_SECONDS, ApiClient, StatusError, suppress_status
from attest.connectors.registry import register
from attest.connectors.tree import Item
from attest.core import outgoing
from attest.core.errors import Refused
from attest.imports.records import Listing, Record

T = TypeVar("T")

LOGIN = "https://login.microsoftonline.com"
GRAPH = "https://graph.microsoft.com"
SELECT = "id,name,eTag,file,root,deleted,parentReference,lastModifiedDateTime,sharepointIds"
RENEW_EARLY_SECONDS = 300
EXPIRED_SECRET_CODE = "AADSTS7000222"
PATH_WITHIN_SITE = re.compile("/(SitePages|_layouts|[^/]+/Forms)/.*")


class SharePointForm(ConnectionForm):
    url = AddressField(label="Site", help_text="Such as https://example.sharepoint.com/sites/policies")
    tenant = forms.CharField(label="Directory (tenant) ID", max_length=254)
    user = forms.CharField(
        label="Application (client) ID",
        help_text="An Entra application with the Graph application permission Sites.Read.All.",
        max_length=254,
    )
    secret = SecretField(label="Client secret", help_text="Its value, not its ID.")
    parts = forms.CharField(
        label="Libraries",
        help_text="Their names, with commas between. Leave it empty for all.",
        required=False,
        max_length=2000,
    )


class Token(Struct, frozen=True):
    access_token: str
    expires_in: int


class ResultPage(Struct, Generic[T], frozen=True):
    value: list[T]
    next_link: str = field(name="@odata.nextLink", default="")
    delta_link: str = field(name="@odata.deltaLink", default="")


class Site(Struct, frozen=True, rename="camel"):
    id: str
    web_url: str


class Drive(Struct, frozen=True, rename="camel"):
    """Graph's name for a library."""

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


class LibraryState(Struct, kw_only=True):
    """What is remembered of a library between runs."""

    drive: Drive = field(name="place")
    delta_link: str = field(name="delta", default="")
    items: dict[str, Item] = {}  # by id


@register
class SharePointConnector(Connector):
    kind = "sharepoint"
    label = "SharePoint"
    form_class = SharePointForm
    address_pattern = addresses.HTTPS
    address_example = "https://example.sharepoint.com/sites/policies"

    login_api: ApiClient
    graph_api: ApiClient

    def __init__(self, context: SyncContext) -> None:
        super().__init__(context)
        self.access_token = ""
        self.renew_token_at = 0.0

    @classmethod
    def trim_address(cls, url: str) -> str:
        return PATH_WITHIN_SITE.sub("", url, count=1)

    @classmethod
    def check_host(cls, url: str) -> None:
        """The site's own address is never contacted."""

    def sync(self) -> SyncResult:
        old = self.context.load_state(dict[str, LibraryState])
        old_items = self._recall_items(old)
        new = {}
        with self._open_clients(timeout=TIMEOUT_SECONDS, retry=True):
            site = self._fetch_site()
            for drive in self._choose_drives(site):
                new[drive.id] = self._fetch_library(drive, old.get(drive.id), old_items)

        if _have_same_contents(old, new) and not self.context.full_sync_requested:
            return SyncResult(listing=None, state=new)

        records = []
        for library in new.values():
            records += self._build_records(site, library)
        return SyncResult(listing=Listing(records, complete=True), state=new)

    def check(self) -> bool:
        with self._open_clients(timeout=CHECK_TIMEOUT_SECONDS, retry=False):
            if not self._choose_drives(self._fetch_site()):
                raise Refused("The application sees no library in the site. Check the address and its permissions.")
        return True

    @contextmanager
    def _open_clients(self, *, timeout: float, retry: bool) -> Iterator[None]:
        with outgoing.client(timeout=timeout) as http:
            self.login_api = ApiClient(http, LOGIN, reporter=self.context.reporter, retry=retry)
            self.graph_api = ApiClient(http, GRAPH, self._authorize, self.context.reporter, retry=retry)
            yield

    def _recall_items(self, old: dict[str, LibraryState]) -> dict[str, Item]:
        """The items as they were last seen, by id. Saving a connection empties its state, but not the register."""
        if old:
            return {item_id: item for library in old.values() for item_id, item in library.items.items()}

        items = {}
        for record_id, known in self.context.recall().pages.items():
            item_id = record_id.removeprefix(f"{self.context.source_name}/")
            items[item_id] = Item(title="", version=known.record.version, updated_at=known.record.updated_at)
        return items

    def _authorize(self) -> str:
        self.context.keep_alive()
        if time.monotonic() >= self.renew_token_at:
            token = self._fetch_token()
            self.access_token = token.access_token
            self.renew_token_at = time.monotonic() + token.expires_in - RENEW_EARLY_SECONDS
        return f"Bearer {self.access_token}"

    def _fetch_token(self) -> Token:
        tenant = quote(self.context.get_setting("tenant"), safe="")
        credentials = {
            "client_id": self.context.get_setting("user"),
            "client_secret": self.context.secret,
            "grant_type": "client_credentials",
            "scope": f"{GRAPH}/.default",
        }
        try:
            return self.login_api.post(f"/{tenant}/oauth2/v2.0/token", Token, data=credentials)
        except StatusError as error:
            if error.status_code not in (400, 401):
                raise
            if error.mentions(EXPIRED_SECRET_CODE):
                raise Refused("The client secret has expired. Make a new one in Entra ID, and enter it.") from None
            message = "Microsoft refused the tenant, the application or its secret. Check the credentials."
            raise Refused(message) from None

    def _paginate(self, link: str, response_type: type[ResultPage[T]]) -> Iterator[ResultPage[T]]:
        while link:
            page = self.graph_api.get(link, response_type)
            yield page
            link = page.next_link

    def _fetch_site(self) -> Site:
        address = urlsplit(self.url)
        link = f"/v1.0/sites/{address.hostname}"
        if address.path:
            link += f":{address.path}"
        return self.graph_api.get(link, Site)

    def _choose_drives(self, site: Site) -> list[Drive]:
        drives = []
        for page in self._paginate(f"/v1.0/sites/{site.id}/drives", ResultPage[Drive]):
            drives += page.value

        wanted_names = self.context.get_list_setting("parts")
        if not wanted_names:
            return drives

        names = [drive.name for drive in drives]
        for name in wanted_names:
            if name not in names:
                raise Refused(f"The site has no library {name!r}. It has: {', '.join(names)}.")
        return [drive for drive in drives if drive.name in wanted_names]

    def _fetch_library(self, drive: Drive, old: LibraryState | None, old_items: dict[str, Item]) -> LibraryState:
        if old is not None:
            with suppress_status(410):  # the link has expired, and the library is listed afresh
                return self._apply_changes(LibraryState(drive=drive, items=dict(old.items)), old.delta_link, old_items)

        link = f"/v1.0/drives/{drive.id}/root/delta?$select={SELECT}"
        return self._apply_changes(LibraryState(drive=drive), link, old_items)

    def _apply_changes(self, library: LibraryState, link: str, old_items: dict[str, Item]) -> LibraryState:
        for page in self._paginate(link, ResultPage[DriveItem]):
            for drive_item in page.value:
                if drive_item.deleted is None:
                    library.items[drive_item.id] = _keep_version(_build_item(drive_item), old_items.get(drive_item.id))
                else:
                    library.items.pop(drive_item.id, None)
            library.delta_link = page.delta_link
            self.context.reporter.count(f"Files and folders listed in {library.drive.name}", len(library.items))

        if not library.delta_link:
            raise Refused(f"The listing of {library.drive.name} broke off before its end.")
        return library

    def _build_records(self, site: Site, library: LibraryState) -> list[Record]:
        records = []
        for item_id, item in library.items.items():
            if item.folder or _is_in_deleted_folder(library, item):
                continue

            path = tree.build_path(library.items, item)
            name_without_extension = item.title.rpartition(".")[0]
            record = Record(
                id=f"{self.context.source_name}/{item_id}",
                url=f"{library.drive.web_url}/{quote(path)}",
                aliases=tuple(site.web_url + link for link in item.links),
                title=name_without_extension or item.title,
                space=library.drive.name,
                path=path,
                version=item.version,
                updated_at=item.updated_at,
                default_owner=self.context.get_setting("default_owner"),
            )
            records.append(record)
        return records


def _build_item(drive_item: DriveItem) -> Item:
    if drive_item.root is not None:
        return Item(title="", folder=True)

    parent = str(drive_item.parent_reference.get("id") or "")
    if drive_item.file is None:
        return Item(title=drive_item.name, parent=parent, folder=True)

    guid = drive_item.sharepoint_ids.get("listItemUniqueId")
    return Item(
        title=drive_item.name,
        parent=parent,
        # The entity tag also changes with a rename, which is no reason to ask for a review.
        version=drive_item.file.hashes.get("quickXorHash") or drive_item.e_tag,
        updated_at=drive_item.last_modified_date_time,
        links=(f"/_layouts/15/Doc.aspx?sourcedoc=%7B{guid}%7D",) if guid else (),
    )


def _keep_version(new: Item, old: Item | None) -> Item:
    """A file may have no hash until someone downloads it. If it was not edited, it keeps the version that it had."""
    if old is None or not old.version or new.folder:
        return new

    old_hash = _get_hash(old)
    new_hash = _get_hash(new)
    if old_hash and new_hash:
        is_edited = old_hash != new_hash
    else:
        is_edited = new.updated_at is None or new.updated_at != old.updated_at
    if is_edited:
        return new

    content_hash = (new_hash or old_hash) if _is_entity_tag(old.version) else ""
    return replace(new, version=old.version, content_hash=content_hash)


def _get_hash(item: Item) -> str:
    return item.content_hash if _is_entity_tag(item.version) else item.version


def _is_entity_tag(version: str) -> bool:
    """It stands in quotes, which a hash in Base64 cannot hold."""
    return '"' in version


def _is_in_deleted_folder(library: LibraryState, item: Item) -> bool:
    """What was in a deleted folder is not always reported itself. Its line of parents then stops short of the root."""
    highest_ancestor = tree.list_ancestry(library.items, item)[0]
    return bool(highest_ancestor.parent)


def _have_same_contents(old: dict[str, LibraryState], new: dict[str, LibraryState]) -> bool:
    """Passes over the delta links, which change at every run."""
    old_contents = [(library.drive, library.items) for library in old.values()]
    new_contents = [(library.drive, library.items) for library in new.values()]
    return old_contents == new_contents
