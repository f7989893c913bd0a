"""The class that every connector extends, what it is given for a run, and what it hands back."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from ipaddress import ip_address
from typing import Any, ClassVar, TypeVar

import msgspec

from attest.connectors import addresses
from attest.connectors.forms import ConnectionForm
from attest.core import outgoing
from attest.core.errors import Refused
from attest.imports.progress import Reporter
from attest.imports.records import Listing
from attest.imports.versions.page_history import SourceMemory

T = TypeVar("T")

CHECK_TIMEOUT_SECONDS = 8  # for one request of a check


@dataclass(frozen=True, kw_only=True)
class SyncContext:
    source_name: str
    settings: Mapping[str, Any]  # by the names of the form's fields
    config_text: str = ""  # the `attest.toml` that an admin gave for the source
    secret: str = field(repr=False)
    state_json: str = field(repr=False)  # empty at a connection's first run, and after each change to it
    last_synced_at: datetime | None
    full_sync_requested: bool  # someone asked for this run, so it should take no short cut
    keep_alive: Callable[[], None]  # raises if the run should stop
    reporter: Reporter  # shows how far the run has come; a report also raises if it should stop
    recall: Callable[..., SourceMemory]  # what the register holds of the source's pages; takes `tracked_only`
    has_questions: bool  # for the source's history, so the run must give a listing even if nothing has changed

    def get_setting(self, name: str) -> Any:
        """A field that the form gained after the connection was saved counts as empty."""
        return self.settings.get(name, "")

    def get_list_setting(self, name: str) -> list[str]:
        """A setting that holds names with commas between."""
        names = [part.strip() for part in self.get_setting(name).split(",")]
        return [name for name in names if name]

    def load_state(self, state_type: type[T]) -> T:
        """The `state` of the last good run's result. Without one, the type's defaults."""
        return msgspec.json.decode(self.state_json or "{}", type=state_type)


@dataclass(frozen=True, kw_only=True)
class SyncResult:
    listing: Listing | None  # everything in the source, or None if nothing has changed
    state: object = field(default_factory=dict)  # what the next run should know; it is stored as JSON


class Connector(ABC):
    """One kind of source that Attest syncs. The class checks what an admin enters, and an instance makes one run."""

    kind: ClassVar[str]  # is stored with each source and in the history, so it never changes; up to 30 characters
    label: ClassVar[str]
    position: ClassVar[int] = 100  # connectors are offered in this order, and then by label
    form_class: ClassVar[type[ConnectionForm]]
    address_pattern: ClassVar[str] = addresses.HTTP_OR_HTTPS
    address_example: ClassVar[str]
    has_history: ClassVar[bool] = False  # it can read earlier versions of a page, and gives its listing `findings`
    reads_config: ClassVar[bool] = False  # it applies `config_text` itself; otherwise Attest applies its `[owners]`

    def __init__(self, context: SyncContext) -> None:
        self.context = context
        self.url: str = context.get_setting("url")

    @abstractmethod
    def sync(self) -> SyncResult:
        """Reads the source. The text of a `Refused` is shown to admins as the run's error."""

    def check(self) -> bool:
        """Tries the address, the credentials and the settings with a few cheap requests, each made once.

        Returns True if they work, and raises `Refused` if not. False means that this kind of source has no check.
        """
        return False

    @classmethod
    def clean_address(cls, typed: str) -> str:
        """Returns the address to store, or refuses it."""
        url = re.split("[?#]", typed)[0].rstrip("/")
        if not addresses.is_valid(url, cls.address_pattern):
            raise Refused(f"Enter an address such as {cls.address_example}, with no password or token in it.", "url")
        return cls.trim_address(url)

    @classmethod
    def trim_address(cls, url: str) -> str:
        """Cuts a link that was copied from a browser down to its site."""
        return url

    @classmethod
    def check_host(cls, url: str) -> None:
        """Refuses a server that Attest may not contact, or not without encryption."""
        origin = addresses.parse_origin(url)
        host_addresses = outgoing.check_host(origin.host)

        is_public = any(ip_address(address).is_global for address in host_addresses)
        is_intranet = bool(host_addresses) and not is_public
        if origin.scheme == "http" and not is_intranet:
            raise Refused(
                "Use https. Plain http would show the token to the network, so it is for intranets alone.", "url"
            )

    @classmethod
    def is_same_server(cls, url: str, other_url: str) -> bool:
        """Whether a connection keeps its secret, and its permission to show changes, when its address changes."""
        return addresses.parse_origin(url) == addresses.parse_origin(other_url)

    @classmethod
    def needs_secret(cls, url: str) -> bool:
        return True

    @classmethod
    def check_secret(cls, secret: str, url: str) -> None:
        """Refuses a secret that cannot be right for this address."""
        if not re.fullmatch("[!-~]+", secret):
            raise Refused("A token is one line, with no spaces or accents.", "secret")
