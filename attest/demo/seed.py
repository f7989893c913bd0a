"""Fills an empty database with the invented company, by the same functions as real use."""

import csv
from datetime import date, datetime, timedelta
from importlib.resources import files

import msgspec

from attest.accounts.actions import people, teams
from attest.accounts.models import Role
from attest.accounts.names import is_person
from attest.core.clock import clock
from attest.demo import edited_page
from attest.documents.actions import flags
from attest.documents.models import Document, Traffic, Usage
from attest.history.events import OPERATOR
from attest.imports.records import Findings, Listing, Record, ReviewedText
from attest.imports.runner import import_records
from attest.imports.versions.showing_changes import set_show_changes

SOURCE = "wiki"
FLAGGED_DOCUMENT = "ops/certificates"
UNKNOWN_RETRIEVALS = 640

Row = dict[str, str]


def seed() -> None:
    now = clock().now
    rows = _read_rows()

    admin = people.add("mara@example.org", Role.ADMIN, "Mara Lindqvist", actor=OPERATOR)
    member = people.add("tomas@example.org", Role.MEMBER, "Tomás Ferreira", actor=OPERATOR)
    people.add("noor@example.org", Role.AUDITOR, "Noor Haddad", actor=OPERATOR)
    teams.add("#platform", [admin.email, member.email], actor=OPERATOR)
    teams.add("#helpdesk", [member.email], actor=OPERATOR)

    _import_documents(rows, now, team_reviewer=admin.email)
    flags.flag(edited_page.ID, actor=member.acting(), comment="Legal requires 35 days of backups. Is 7 a mistake?")
    flags.flag(FLAGGED_DOCUMENT, actor=member.acting(), comment="Step 4 still names the old load balancer.")
    _record_usage(rows, now.date())


def _read_rows() -> list[Row]:
    text = files(__package__).joinpath("documents.csv").read_text("utf-8")
    return list(csv.DictReader(text.splitlines()))


def _import_documents(rows: list[Row], now: datetime, team_reviewer: str) -> None:
    """Imports every document as it was reviewed, and then a later version of one."""
    records = {row["id"]: _build_record(row, now) for row in rows}
    findings = {}
    for record in records.values():
        if record.reviewed_at:
            reviewed_by = record.owner if is_person(record.owner) else team_reviewer
            text = ReviewedText(version=record.version, counted_from=record.version, reviewer=reviewed_by)
            findings[record.id] = Findings(reviewed_texts={record.reviewed_at: text})
    import_records(SOURCE, Listing(list(records.values()), findings=findings), actor=OPERATOR)
    set_show_changes(SOURCE, True, actor=OPERATOR)

    edited = msgspec.structs.replace(records[edited_page.ID], version=edited_page.PRESENT_VERSION)
    comparisons = {edited_page.REVIEWED_VERSION: edited_page.compare(now.date())}
    listing = Listing([edited], findings={edited.id: Findings(comparisons=comparisons)})
    import_records(SOURCE, listing, actor=OPERATOR)


def _build_record(row: Row, now: datetime) -> Record:
    filled_cells = {column: value for column, value in row.items() if value}
    fields = {
        **filled_cells,
        "url": f"https://wiki.example.org/{row['id']}",
        "path": row["id"],
        "version": edited_page.REVIEWED_VERSION,
        "updated_at": _parse_days_ago(row["edited_days_ago"], now),
        "reviewed_at": _parse_days_ago(row["reviewed_days_ago"], now),
        "superseded_by": row["superseded_by"].split(),
    }
    return msgspec.convert(fields, Record)


def _parse_days_ago(cell: str, now: datetime) -> datetime | None:
    if not cell:
        return None
    return now - timedelta(days=int(cell))


def _record_usage(rows: list[Row], day: date) -> None:
    pks = Document.objects.primary_keys()
    usages = [Usage(document_id=pks[row["id"]], count=int(row["retrievals"])) for row in rows]
    Usage.objects.bulk_create(usages)

    known_retrievals = sum(usage.count for usage in usages)
    Traffic.objects.create(day=day, asked=known_retrievals + UNKNOWN_RETRIEVALS, unknown=UNKNOWN_RETRIEVALS)
