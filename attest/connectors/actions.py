"""Connecting, changing and removing a source. Each is an event, which holds nothing of the secret."""

from dataclasses import dataclass, field, replace
from typing import Any

from django.utils import timezone

from attest.accounts.names import parse_owner
from attest.connectors.registry import get_connector
from attest.connectors.selectors import can_show_changes
from attest.core.encryption import encrypt
from attest.core.errors import Conflict, Refused
from attest.history.events import Actor
from attest.history.log import Write, writing
from attest.imports import source_records, source_settings
from attest.imports.models import Schedule, Source, SourceRecord, SyncState
from attest.imports.records import Listing, Record
from attest.imports.runner import import_records, set_location
from attest.imports.versions.showing_changes import save_show_changes

# Part of the history's format: events describe every connection by these, empty where its kind has no such setting.
# A connector's other settings follow them, and need no place here.
EVENT_SETTINGS = ("url", "tenant", "user", "parts", "branch", "folder", "base_url", "default_owner")


@dataclass(frozen=True, kw_only=True)
class ConnectionDetails:
    """What an admin entered."""

    name: str
    kind: str
    settings: dict[str, Any]
    schedule: int = Schedule.HOURLY
    secret: str = field(default="", repr=False)

    @property
    def url(self) -> str:
        return str(self.settings["url"])


def connect(details: ConnectionDetails, *, actor: Actor, take_over: bool = False, show_changes: bool = False) -> None:
    """With `take_over`, the connection may have the name of a source whose documents came from somewhere else."""
    details = _clean(details)

    with writing(actor) as write:
        if Source.objects.connected().filter(name=details.name).exists():
            raise Conflict("A connection with this name already exists.", "name")

        records = SourceRecord.objects.filter(source__name=details.name)
        if not take_over and records.exclude(source__location=details.url).exists():
            raise Conflict("Documents from somewhere else have come in under this name.", "name")

        _save(write, details, old=None)
        save_show_changes(write, details.name, show_changes)


def change(details: ConnectionDetails, *, actor: Actor) -> None:
    """An empty secret keeps the stored one. A run that is under way stops.

    Neither the secret nor the permission to show changes passes to another server.
    """
    details = _clean(details)

    with writing(actor) as write:
        old = Source.objects.filter(name=details.name, kind=details.kind).first()
        if old is None:
            raise Conflict("This connection has been removed meanwhile.")

        _save(write, details, old)
        if not _is_same_server(old, details):
            save_show_changes(write, details.name, allowed=False)


def choose_show_changes(name: str, allowed: bool, *, actor: Actor) -> None:
    """Allowing it makes a sync due. A run that is under way stops, as it would bring no passages."""
    with writing(actor) as write:
        source = Source.objects.get(name=name)
        if allowed and not can_show_changes(source):
            raise Conflict("Attest reads no earlier versions of this source's pages, so it has no passages to show.")

        save_show_changes(write, name, allowed)
        if allowed and not source.show_changes:
            Source.objects.connected().filter(name=name).update(due_at=write.now, lease="", leased_until=None)


def set_config(name: str, text: str, *, actor: Actor) -> bool:
    """Returns whether it has changed. A connection then gets a full sync at once, and a run under way stops."""
    with writing(actor) as write:
        is_changed = source_settings.save_config(write, name, text)
        if is_changed:
            connection = Source.objects.connected().filter(name=name)
            connection.update(due_at=write.now, full_sync_requested=True, lease="", leased_until=None)
    return is_changed


def request_sync(name: str) -> None:
    Source.objects.connected().filter(name=name).update(due_at=timezone.now(), full_sync_requested=True)


def remove(name: str, *, actor: Actor, remove_documents: bool) -> None:
    """Forgets the source's connection and runs. Its documents stay, or else leave as if the source had deleted them."""
    with writing(actor) as write:
        source = Source.objects.get(name=name)
        save_show_changes(write, name, allowed=False)

        before = _describe(source) if source.is_connected else None
        write.record("source_removed", subject=name, before=before, after={"documents_kept": not remove_documents})

        _disconnect(source)
        source.runs.all().delete()

    if remove_documents:
        departures = [Record(id=record_id, gone=True) for record_id in source_records.record_ids(name)]
        import_records(name, Listing(departures), actor=actor)


def _clean(details: ConnectionDetails) -> ConnectionDetails:
    """Looks the host up, which can be slow, so it comes before the write."""
    connector = get_connector(details.kind)
    url = connector.clean_address(details.url)
    connector.check_host(url)
    default_owner = parse_owner(details.settings.get("default_owner", ""))
    return replace(details, settings=details.settings | {"url": url, "default_owner": default_owner})


def _save(write: Write, details: ConnectionDetails, old: Source | None) -> None:
    """Stores the connection, and makes its next run a full one that is due at once."""
    set_location(details.name, details.url, move=True)
    Source.objects.filter(name=details.name).update(
        kind=details.kind,
        settings=details.settings,
        schedule=details.schedule,
        encrypted_secret=_choose_secret(details, old),
        due_at=write.now,
        full_sync_requested=True,
        lease="",
        leased_until=None,
    )

    new = Source.objects.get(name=details.name)
    SyncState.objects.filter(source=new).delete()
    _record_event(write, old, new, secret_entered=bool(details.secret))


def _choose_secret(details: ConnectionDetails, old: Source | None) -> str:
    """Returns the encrypted secret to store. A stored secret never goes to another server."""
    connector = get_connector(details.kind)
    if details.secret:
        connector.check_secret(details.secret, details.url)
        return encrypt(details.secret)

    if old is not None and old.encrypted_secret and _is_same_server(old, details):
        return old.encrypted_secret

    if not connector.needs_secret(details.url):
        return ""
    if old is None:
        raise Refused("Enter this.", "secret")
    raise Refused("Enter this again, as the address now leads to another server.", "secret")


def _is_same_server(old: Source, details: ConnectionDetails) -> bool:
    return get_connector(details.kind).is_same_server(old.settings["url"], details.url)


def _disconnect(source: Source) -> None:
    """A run that is under way stops, as it loses its lease."""
    Source.objects.filter(pk=source.pk).update(
        kind="",
        settings={},
        schedule=Schedule.MANUAL,
        encrypted_secret="",
        due_at=None,
        full_sync_requested=False,
        lease="",
        leased_until=None,
        synced_at=None,
        last_error="",
    )
    SyncState.objects.filter(source=source).delete()


def _record_event(write: Write, old: Source | None, new: Source, *, secret_entered: bool) -> None:
    old_values = _describe(old) if old else {}

    before = {}
    after = {}
    for name, value in _describe(new).items():
        old_value = old_values.get(name, "")
        if value != old_value:
            before[name] = old_value
            after[name] = value
    if secret_entered:
        after["credentials"] = "entered"

    if old is None:
        write.record("source_connected", subject=new.name, after=after)
    elif after:
        write.record("source_changed", subject=new.name, before=before, after=after)


def _describe(source: Source) -> dict[str, object]:
    empty_settings = dict.fromkeys(EVENT_SETTINGS, "")
    return {"kind": source.kind, **empty_settings, **source.settings, "schedule": source.schedule}
