"""What a database holds. It may be from an earlier version, so `tables` are the models of its own schema."""

from django.db.models import Model

from attest.core.plurals import count_of

# Where each version has kept its documents.
DOCUMENT_TABLES = ["documents_entry", "documents_document"]


def holds_data(tables: dict[str, type[Model]]) -> bool:
    """Exports of an empty register do not count: they are how one looks whether it is empty. Nor do settings."""
    # An earlier version that was killed while it set the database up has left tables out, and stored nothing.
    if not tables.keys() >= {"history_counter", "history_event", "accounts_person"}:
        return False

    has_revisions = tables["history_counter"]._base_manager.filter(revision__gt=0).exists()
    has_people = tables["accounts_person"]._base_manager.exists()
    has_events = tables["history_event"]._base_manager.exclude(kind__in=["export", "setting_changed"]).exists()
    return has_revisions or has_people or has_events


def describe_contents(tables: dict[str, type[Model]]) -> str:
    documents = _count_rows(tables, DOCUMENT_TABLES)
    events = _count_rows(tables, ["history_event"])
    return f"{count_of(documents, 'document')} and {count_of(events, 'event')}"


def _count_rows(tables: dict[str, type[Model]], names: list[str]) -> int:
    return sum(tables[name]._base_manager.count() for name in names if name in tables)
