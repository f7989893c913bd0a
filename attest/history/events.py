"""An event, and the bytes that it is stored and hashed as. Needs no Django."""

from datetime import date, datetime
from hashlib import sha256
from typing import Any, Literal

import msgspec

Via = Literal["web", "email_link", "api", "cli", "import", "system"]


class Actor(msgspec.Struct, frozen=True, kw_only=True):
    """Who acts, and how. An actor may do only what their address allows, unless they are the operator."""

    via: Via
    name: str = ""
    email: str = ""
    is_operator: bool = False  # runs commands on the server, and so may do everything

    @property
    def email_or_name(self) -> str:
        return self.email or self.name


OPERATOR = Actor(via="cli", name="Command line", is_operator=True)
SYSTEM = Actor(via="system", name="Attest")


class Event(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """Stands alone: names and titles are as they were then. Values hold no floats, so that RFC 8785 is sorted JSON."""

    position: int
    at: datetime
    kind: str
    salt: str
    via: Via
    actor: str | None = None
    actor_name: str | None = None
    on_behalf_of: str | None = None
    bulk: bool = False
    subject: str | None = None
    document: str | None = None
    title: str | None = None
    version: str | None = None
    owner: str | None = None
    doc_class: str | None = None
    outcome: str | None = None
    reviewed_at: datetime | None = None
    reviewed_by: str | None = None
    due_on: date | None = None
    comment: str | None = None
    before: dict[str, Any] | None = None
    after: dict[str, Any] | None = None


encode = msgspec.json.Encoder(order="sorted").encode
decode = msgspec.json.Decoder(Event).decode


def leaf_hash(body: bytes) -> bytes:
    """RFC 6962, section 2.1."""
    return sha256(b"\0" + body).digest()
