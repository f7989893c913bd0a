"""Connecting, changing and removing a source. Each is an event, which says nothing of the secret."""

import re
from ipaddress import ip_address
from typing import NamedTuple

from django.utils import timezone

from attest.accounts.names import owner_name
from attest.core.errors import Conflict, Refused
from attest.history.events import Actor
from attest.history.log import Write, writing
from attest.imports import source_records
from attest.imports.models import Connection, Kind, Memory, Run, SourceRecord
from attest.imports.records import Listing, Record
from attest.imports.runner import import_records, settle

SETTINGS = ("kind", "url", "tenant", "user", "parts", "branch", "folder", "base_url", "default_owner", "schedule")
HOST, PORT, USER, PATH = r"[a-z0-9][a-z0-9._-]*", r"(?::\d{1,5})?", r"[a-z0-9][\w.-]*@", r"(?:/[!-~]*)?"
WEB, HTTPS = f"https?://{HOST}{PORT}{PATH}", f"https://{HOST}{PORT}{PATH}"
SSH = f"ssh://{USER}{HOST}{PORT}{PATH}|{USER}{HOST}:[\\w/~.][!-~]*"
# Each kind's forms of address, what follows the site in a link copied from a browser, and an example.
ADDRESSES = {
    Kind.GIT: (f"{HTTPS}|{SSH}", "$", "https://git.example.org/docs.git or git@git.example.org:docs.git"),
    Kind.CONFLUENCE_CLOUD: (WEB, "(?<!/)/wiki(/.*)?$", "https://example.atlassian.net/wiki"),
    Kind.CONFLUENCE_DATA_CENTER: (WEB, r"(?<!/)/((display|spaces|pages)/.*|\w+\.action)$", "https://wiki.example.org"),
    Kind.SHAREPOINT: (HTTPS, "/(SitePages|_layouts|[^/]+/Forms)/.*", "https://example.sharepoint.com/sites/policies"),
}


class Origin(NamedTuple):
    """Where a connection's credentials go."""

    scheme: str
    host: str
    port: str


def origin(url: str) -> Origin:
    (scheme, host, port), *_ = re.findall(rf"^(?:(\w+)://)?(?:{USER})?({HOST})(?::(\d{{1,5}})(?=/|$))?", url.lower())
    return Origin(scheme or "ssh", host, port)


def save(connection: Connection, secret: str, *, actor: Actor, take_over: bool = False) -> None:
    """An empty `secret` keeps the stored one, unless the origin changes. A run that is under way stops."""
    from attest.core.encryption import encrypt

    connection.url = _address(Kind(connection.kind), connection.url)
    _check_reachable(connection)
    connection.default_owner = owner_name(connection.default_owner)
    with writing(actor) as write:
        old = Connection.objects.filter(name=connection.name).first()
        if (old and old.pk) != connection.pk:
            raise Conflict("Another connection has this name.", "name")
        from_elsewhere = SourceRecord.objects.filter(source__name=connection.name).exclude(
            source__location=connection.url
        )
        if not (old or take_over) and from_elsewhere.exists():
            raise Conflict("Documents from somewhere else have come in under this name.", "name")
        settle(connection.name, connection.url, move=True)
        kept = old.sealed_secret if old and origin(old.url) == origin(connection.url) else ""
        _check_secret(connection, secret, bool(kept))
        connection.sealed_secret = encrypt(secret) or kept
        connection.due_at, connection.thorough, connection.lease, connection.leased_until = write.now, True, "", None
        connection.save()
        Memory.objects.filter(connection=connection).delete()
        _log(write, old, connection, new_secret=bool(secret))


def ask_for_sync(name: str) -> None:
    Connection.objects.filter(name=name).update(due_at=timezone.now(), thorough=True)


def remove(name: str, *, actor: Actor, documents: bool) -> None:
    """With `documents`, they leave as if the source had deleted them. Otherwise they stay as they are."""
    with writing(actor) as write:
        connection = Connection.objects.filter(name=name).first()
        before = connection and _settings(connection)
        write.record("source_removed", subject=name, before=before, after={"documents_kept": not documents})
        Connection.objects.filter(name=name).delete()
        Run.objects.filter(source=name).delete()
    if documents:
        import_records(
            name, Listing([Record(id=one, gone=True) for one in source_records.record_ids(name)]), actor=actor
        )


def _log(write: Write, old: Connection | None, new: Connection, *, new_secret: bool) -> None:
    before, after = _settings(old) if old else {}, _settings(new)
    changed = [field for field in SETTINGS if before.get(field, "") != after[field]]
    if changed or new_secret:
        write.record(
            "source_changed" if old else "source_connected",
            subject=new.name,
            before={field: before[field] for field in changed} if old else None,
            after={field: after[field] for field in changed} | ({"credentials": "entered"} if new_secret else {}),
        )


def _settings(connection: Connection) -> dict[str, object]:
    return {field: getattr(connection, field) for field in SETTINGS}


def _address(kind: Kind, typed: str) -> str:
    forms, surplus, example = ADDRESSES[kind]
    url = re.split("[?#]", typed)[0].rstrip("/")
    if not re.fullmatch(forms, url, re.IGNORECASE | re.ASCII) or int(origin(url).port or 0) > 65535:
        raise Refused(f"Enter an address such as {example}, with no password or token in it.", "url")
    return re.sub(surplus, "", url, count=1) + "/wiki" * (kind == Kind.CONFLUENCE_CLOUD)


def _check_reachable(connection: Connection) -> None:
    """SharePoint's own address is never contacted."""
    from attest.core import outgoing

    scheme, host, _ = origin(connection.url)
    addresses = [] if connection.kind == Kind.SHAREPOINT else outgoing.check_host(host)
    if scheme == "http" and (not addresses or any(ip_address(address).is_global for address in addresses)):
        raise Refused("Use https. Plain http would show the token to the network, so it is for intranets alone.", "url")


def _check_secret(connection: Connection, secret: str, stored: bool) -> None:
    ssh = origin(connection.url).scheme == "ssh"
    if not (secret or stored) and (ssh or connection.kind != Kind.GIT):
        again = " again, as the address now leads to another server" * bool(connection.pk)
        raise Refused(f"Enter this{again}.", "secret")
    if secret and ssh and "PRIVATE KEY-----" not in secret:
        raise Refused("An ssh address needs a private key, with its BEGIN and END lines.", "secret")
    if secret and not ssh and not re.fullmatch("[!-~]+", secret):
        raise Refused("A token is one line, with no spaces or accents.", "secret")
