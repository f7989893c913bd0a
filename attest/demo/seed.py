"""Fills an empty database with the invented company, by the same functions as real use."""

import csv
import json
from datetime import datetime, timedelta
from importlib.resources import files

import msgspec
from django.conf import settings

from attest.accounts.actions import people, teams, tokens
from attest.accounts.auth import links
from attest.accounts.models import Role, Scope
from attest.core.clock import clock
from attest.documents.actions import flags
from attest.documents.models import Document, Traffic, Usage
from attest.history.events import OPERATOR
from attest.imports.records import Listing, Record
from attest.imports.runner import import_records

WELCOME = """
This is a demo with invented documents. It is thrown away when you stop it.

Sign in (the link lasts 15 minutes):
  {link}

Ask for factors as a retriever would:
  curl {url}/api/v1/factors -H 'Authorization: Bearer {token}' -H 'Content-Type: application/json' -d '{body}'

Then use your own documents:
  {attest} import PATH/TO/YOUR/DOCS
  {attest} serve
"""


def seed(attest: str = "attest") -> str:
    """Returns what to tell the visitor. `attest` is the command as they would type it."""
    now = clock().now
    rows = list(csv.DictReader(files(__package__).joinpath("documents.csv").read_text("utf-8").splitlines()))
    mara = people.add("mara@example.org", Role.ADMIN, "Mara Lindqvist", actor=OPERATOR)
    tomas = people.add("tomas@example.org", Role.MEMBER, "Tomás Ferreira", actor=OPERATOR)
    people.add("noor@example.org", Role.AUDITOR, "Noor Haddad", actor=OPERATOR)
    teams.add("#platform", [mara.email, tomas.email], actor=OPERATOR)
    teams.add("#helpdesk", [tomas.email], actor=OPERATOR)

    records = [_record(row, now) for row in rows]
    import_records("wiki", Listing(records), actor=OPERATOR)
    edited = [msgspec.structs.replace(record, version="2") for record in records if record.id == "ops/restore"]
    import_records("wiki", Listing(edited), actor=OPERATOR)
    flags.flag("ops/certificates", actor=tomas.acting(), comment="Step 4 still names the old load balancer.")
    pks = Document.objects.primary_keys()
    usage = Usage.objects.bulk_create(Usage(document_id=pks[row["id"]], count=int(row["retrievals"])) for row in rows)
    Traffic.objects.create(day=now.date(), asked=sum(one.count for one in usage) + 640, unknown=640)

    return WELCOME.format(
        link=links.for_person(mara, actor=OPERATOR),
        url=settings.BASE_URL,
        token=tokens.create("demo", [Scope.FACTORS_READ], actor=OPERATOR),
        body=json.dumps({"ids": [row["id"] for row in rows[:4]]}),
        attest=attest,
    )


def _record(row: dict[str, str], now: datetime) -> Record:
    def days_ago(column: str) -> datetime | None:
        return now - timedelta(int(row[column])) if row[column] else None

    fields = {name: value for name, value in row.items() if value} | {
        "url": f"https://wiki.example.org/{row['id']}",
        "path": row["id"],
        "version": "1",
        "updated_at": days_ago("edited_days_ago"),
        "reviewed_at": days_ago("reviewed_days_ago"),
        "superseded_by": row["superseded_by"].split(),
    }
    return msgspec.convert(fields, Record)
