"""Makes way for a page at a path from which another has moved.

A moved page keeps its document's id, and its former paths as aliases, until another page wants them.
"""

from collections.abc import Mapping

from django.db import transaction
from django.db.models import Q

from attest.core import bulk
from attest.documents.actions.ids import change_ids
from attest.documents.models import Document, DocumentKey
from attest.history.events import Actor
from attest.history.log import writing
from attest.imports import source_records
from attest.imports.identity.renames import give_up_keys, without_taken_ids
from attest.imports.models import SourceRecord
from attest.imports.records import Record
from attest.imports.summary import Summary
from scoring.keys import canonical


class MovedPages:
    def __init__(self, summary: Summary, records: Mapping[str, Record], displaced: Mapping[str, str]) -> None:
        """`displaced` is as in `Listing`."""
        self.summary = summary
        self.source = summary.source
        self.records = records
        self.displaced = {old_id: new_id for old_id, new_id in displaced.items() if new_id in records}
        self.in_the_way = self._find_documents_in_the_way()

    @property
    def is_needed(self) -> bool:
        return bool(self.in_the_way or self.displaced)

    @transaction.atomic
    def make_way(self, actor: Actor) -> None:
        with writing(actor) as write:
            source_records.change_ids(self.source, self.displaced)
            give_up_keys(write, self.in_the_way, self.records)
        with writing(actor) as write:
            new_ids = self._choose_new_ids()
            change_ids(write, new_ids)

        for old_id, new_id in new_ids.items():
            self.summary.notes.append(f"{old_id!r} is now {new_id!r}, as another page has taken its former path.")

    def _find_documents_in_the_way(self) -> dict[str, str]:
        """The documents that hold the id of a page which is new at its path. Gives each one's own record's id."""
        pages = {record.id for record in self.records.values() if record.is_page}
        known_ids = set(source_records.record_ids(self.source)) if pages else set()
        newcomers = (pages - known_ids) | self.displaced.keys()
        if not known_ids or not newcomers:
            return {}

        with_alias = DocumentKey.objects.filter(key__in=bulk.among([canonical(page) for page in newcomers]))
        holders = Document.objects.filter(
            Q(public_id__in=bulk.among(newcomers)) | Q(pk__in=with_alias.values("document"))
        )
        rows = SourceRecord.objects.filter(source__name=self.source, document__in=holders)

        present_ids = {former_id: page for page in newcomers for former_id in self.records[page].former_ids}
        present_ids |= self.displaced
        return {
            public_id: present_ids.get(record_id, record_id)
            for public_id, record_id in rows.values_list("document__public_id", "record_id")
        }

    def _choose_new_ids(self) -> dict[str, str]:
        """A document whose own record's id is some other document's for good keeps the id that it has."""
        new_ids = {
            public_id: record_id
            for public_id, record_id in self.in_the_way.items()
            if public_id in self.records and public_id != record_id
        }
        return without_taken_ids(new_ids)
