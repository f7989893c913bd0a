"""Fills the tables from each document's JSON and from the log. Events and revisions stay as they are."""

import logging
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import msgspec
from django.db import migrations

from attest.accounts.names import is_person
from attest.core import bulk
from scoring.keys import canonical

BATCH = 5_000
# The fields that go from the JSON into a column as they are, each with the value that the JSON leaves out.
PLAIN_FIELDS = {
    "title": "",
    "url": "",
    "space": "",
    "path": "",
    "template": "",
    "version": "",
    "family": "",
    "version_state": "current",
    "gone": False,
    "source": "",
    "given_class": "",
    "approval_state": "",
    "submitted_by": "",
    "review_interval": "",
    "first_review_on": None,
    "snoozed_until": None,
    "reviewed_version": "",
    "needs_changes": False,
    "flagged": False,
    "changed_since_review": False,
}
DATETIME_FIELDS = ("updated_at", "recorded_at", "reviewed_at")
# The columns of `Entry`, and their names in `Document`.
COPIED_COLUMNS = {
    "id": "public_id",
    "doc_class": "doc_class",
    "tracked": "tracked",
    "standing": "base_status",
    "due_on": "due_on",
    "url_key": "url_key",
    "words": "search_text",
}
DOCUMENT_COLUMNS = (*COPIED_COLUMNS.values(), *PLAIN_FIELDS, *DATETIME_FIELDS, "owner_id", "last_review_id")
REVIEW_COLUMNS = (
    "event_id",
    "document_id",
    "outcome",
    "reviewed_at",
    "recorded_at",
    "reviewer",
    "via",
    "version",
    "withdrawn",
)

logger = logging.getLogger("attest.upgrade")


def fill(apps: Any, editor: Any) -> None:
    fill_documents(apps)
    fill_successors(apps)
    fill_former_keys(apps)
    fill_usage(apps)
    fill_reviews_and_flags(apps)
    # PostgreSQL alters no table while checks of its foreign keys are still deferred.
    editor.connection.check_constraints()


def fill_documents(apps: Any) -> None:
    entries = apps.get_model("documents", "Entry").objects.values(*COPIED_COLUMNS, "state")
    for batch in in_batches(entries, "id", "Documents"):
        states = [msgspec.json.decode(entry["state"]) for entry in batch]
        names = {name for state in states for name in (state.get("owner"), *state.get("delegates", ())) if name}
        owner_pks = get_or_create_owners(apps, names)

        rows = []
        adapt_datetime = bulk.datetime_adapter()
        for entry, state in zip(batch, states, strict=True):
            row = [entry[column] for column in COPIED_COLUMNS]
            row += [state.get(field, default) for field, default in PLAIN_FIELDS.items()]
            row += [adapt_datetime(parse_datetime(state.get(field))) for field in DATETIME_FIELDS]
            row += [owner_pks.get(state.get("owner")), state.get("last_review")]
            rows.append(row)
        bulk.insert(apps.get_model("documents", "Document"), DOCUMENT_COLUMNS, rows)

        pks = document_pks(apps, {state["id"] for state in states if "aliases" in state or "delegates" in state})
        keys = []
        delegations = []
        for state in states:
            keys += [(pks[state["id"]], alias, canonical(alias)) for alias in state.get("aliases", ())]
            delegations += [(pks[state["id"]], owner_pks[name]) for name in state.get("delegates", ())]
        bulk.insert(apps.get_model("documents", "DocumentKey"), ("document_id", "spelling", "key"), keys)
        bulk.insert(apps.get_model("documents", "Delegation"), ("document_id", "delegate_id"), delegations)


def fill_successors(apps: Any) -> None:
    """A successor that has been deleted cannot be pointed at. The history still names it."""
    links = apps.get_model("documents", "Link").objects.filter(kind="successor").values("id", "document", "value")
    for batch in in_batches(links, "id", "Successors"):
        pks = document_pks(apps, {link[column] for link in batch for column in ("document", "value")})
        rows = [(pks[link["document"]], pks[link["value"]]) for link in batch if link["value"] in pks]
        bulk.insert(apps.get_model("documents", "Succession"), ("document_id", "successor_id"), rows)


def fill_former_keys(apps: Any) -> None:
    links = apps.get_model("documents", "Link").objects.filter(kind="former").values("id", "document", "value")
    for batch in in_batches(links, "id", "Former keys"):
        rows = [(link["value"], link["document"]) for link in batch]
        bulk.insert(apps.get_model("documents", "FormerKey"), ("key", "document"), rows)


def fill_usage(apps: Any) -> None:
    counts = apps.get_model("documents", "OldUsage").objects.values("document", "count")
    for batch in in_batches(counts, "document", "Usage counts"):
        pks = document_pks(apps, {usage["document"] for usage in batch})
        rows = [(pks[usage["document"]], usage["count"]) for usage in batch if usage["document"] in pks]
        bulk.insert(apps.get_model("documents", "Usage"), ("document_id", "count"), rows)


def fill_reviews_and_flags(apps: Any) -> None:
    reviews = apps.get_model("documents", "Review").objects
    flags = apps.get_model("documents", "Flag").objects
    log = apps.get_model("history", "LogEntry").objects.filter(kind__in=["review", "flagged", "withdrawal"])
    for batch in in_batches(log.values("position", "body"), "position", "Reviews and flags"):
        events = [msgspec.json.decode(entry["body"]) for entry in batch]
        pks = document_pks(apps, {event["document"] for event in events})
        events = [event for event in events if event["document"] in pks]
        bulk.insert(reviews.model, REVIEW_COLUMNS, review_rows(events, pks))

        # In the log's order, as a review answers only the flags that were open when it was recorded.
        for event in events:
            document_pk = pks[event["document"]]
            if event["kind"] == "flagged":
                flags.create(
                    event_id=event["position"],
                    document_id=document_pk,
                    flagged_at=parse_datetime(event["at"]),
                    reporter=event["actor"] or event["actor_name"] or "",
                    comment=event["comment"] or "",
                )
            elif event["kind"] == "withdrawal":
                reviews.filter(pk=event["subject"]).update(withdrawn=True)
                flags.filter(answered_by=event["subject"]).update(answered_by=None)
            elif event["before"] and event["before"].get("flagged"):
                flags.filter(document=document_pk, answered_by=None).update(answered_by=event["position"])


def review_rows(events: list[dict[str, Any]], pks: dict[str, int]) -> list[tuple[Any, ...]]:
    adapt_datetime = bulk.datetime_adapter()
    rows = []
    for event in events:
        if event["kind"] != "review":
            continue
        reviewer = event["reviewed_by"] if event["via"] == "import" else event["actor"] or event["actor_name"]
        row = (
            event["position"],
            pks[event["document"]],
            event["outcome"],
            adapt_datetime(parse_datetime(event["reviewed_at"] or event["at"])),
            adapt_datetime(parse_datetime(event["at"])),
            reviewer or "",
            event["via"],
            event["version"] or "",
            False,
        )
        rows.append(row)
    return rows


def in_batches(rows: Any, key: str, label: str) -> Iterator[list[dict[str, Any]]]:
    total = rows.count()
    done = 0
    batch = list(rows.order_by(key)[:BATCH])
    while batch:
        yield batch
        done += len(batch)
        logger.info(f"{label}: {done:,} of {total:,}")
        batch = list(rows.filter(**{f"{key}__gt": batch[-1][key]}).order_by(key)[:BATCH])


def get_or_create_owners(apps: Any, names: set[str]) -> dict[str, int]:
    owners = apps.get_model("accounts", "Owner").objects
    owners.bulk_create([owners.model(name=name, is_team=not is_person(name)) for name in names], ignore_conflicts=True)
    return dict(owners.filter(name__in=bulk.among(names)).values_list("name", "pk"))


def document_pks(apps: Any, public_ids: set[str]) -> dict[str, int]:
    documents = apps.get_model("documents", "Document").objects
    return dict(documents.filter(public_id__in=bulk.among(public_ids)).values_list("public_id", "pk"))


def parse_datetime(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


class Migration(migrations.Migration):
    dependencies = [("documents", "0004_tables")]

    operations = [migrations.RunPython(fill)]
