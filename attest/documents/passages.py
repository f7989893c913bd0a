"""Stores the changed passages of documents, and shows them to those who may review the document."""

from collections.abc import Iterable, Mapping

import msgspec

from attest.core import bulk
from attest.core.encryption import decrypt, encrypt
from attest.core.errors import Refused
from attest.documents import permissions
from attest.documents.changes import ChangeDetails
from attest.documents.models import Document, DocumentQuerySet, Passages
from attest.documents.state import DocumentState
from attest.history.events import Actor


def load(document: Document, reader: Actor) -> ChangeDetails | None:
    """The details of the document's change since its review, if any are stored and the reader may review it."""
    if not document.changed_since_review:
        return None
    versions = {document.public_id: (document.reviewed_version, document.version)}
    return _load_between(versions, reader).get(document.public_id)


def load_all(states: Iterable[DocumentState], reader: Actor) -> dict[str, ChangeDetails]:
    """What `load` gives for each of these documents, by its id."""
    versions = {state.id: (state.reviewed_version, state.version) for state in states if state.changed_since_review}
    return _load_between(versions, reader) if versions else {}


def _load_between(versions: Mapping[str, tuple[str, str]], reader: Actor) -> dict[str, ChangeDetails]:
    """Takes each document's reviewed and present version, by its id."""
    stored = Passages.objects.filter(text_change__document__in=permissions.decidable_by(reader).with_ids(versions))
    rows = stored.values_list(
        "text_change__document__public_id", "text_change__from_version", "text_change__to_version", "encrypted"
    )
    details_by_id = {}
    for public_id, from_version, to_version, encrypted in rows:
        details = _decrypt_details(encrypted)
        if details and versions[public_id] == (from_version, to_version):
            details_by_id[public_id] = details
    return details_by_id


def _decrypt_details(encrypted: str) -> ChangeDetails | None:
    if not encrypted:
        return None
    try:
        return msgspec.json.decode(decrypt(encrypted), type=ChangeDetails)
    except Refused:
        return None  # The secret key has changed.


def save(details_by_id: Mapping[str, ChangeDetails]) -> None:
    """Stores details for the documents' saved changes. Empty ones record that a document is to have none."""
    rows = []
    for public_id, pk in Document.objects.with_ids(details_by_id).primary_keys().items():
        details = details_by_id[public_id]
        text = "" if details == ChangeDetails() else msgspec.json.encode(details).decode()
        rows.append((pk, encrypt(text)))
    bulk.upsert(Passages, ("text_change_id", "encrypted"), rows, key=["text_change_id"])


def erase(documents: DocumentQuerySet) -> None:
    """Deletes the documents' passages until their text changes again."""
    Passages.objects.filter(text_change__document__in=documents).update(encrypted="")


def forget(documents: DocumentQuerySet) -> None:
    """Deletes the documents' passages. A source that is allowed to brings them again at its next import."""
    Passages.objects.filter(text_change__document__in=documents).delete()
