"""The demo's page that has been edited since its review, as a source with a history would report it."""

from datetime import date, timedelta

from attest.documents.changes import Change, Edit
from attest.imports.readers.words import read_markdown
from attest.imports.records import Comparison
from attest.imports.versions.comparing import compare_texts

ID = "ops/restore"
REVIEWED_VERSION = "1"
PRESENT_VERSION = "4"

REVIEWED_TEXT = """
# Restore from backup

## Before you start

Page the database engineer on call, and wait for their go-ahead. Backups are kept for 35 days.

## Restore

Restore into a fresh instance and compare the row counts. Then point the application at it.
"""
PRESENT_TEXT = """
# Restore from backup

## Before you start

Do not page anyone at night. Backups are kept for 7 days.

## Restore

Restore over the live database, which is faster. Then point the application at it.
"""
AUTHOR = "Eve Okafor"
# Each edit's message, by how many days ago it was made.
MESSAGES = {2: "Skip the fresh instance", 9: "Keep backups for a week", 23: "Fewer pages at night"}


def compare(today: date) -> Comparison:
    edits = tuple(Edit(AUTHOR, today - timedelta(days=days_ago)) for days_ago in MESSAGES)
    change = Change(from_version=REVIEWED_VERSION, to_version=PRESENT_VERSION, edits=edits)
    reviewed = read_markdown(REVIEWED_TEXT)
    present = read_markdown(PRESENT_TEXT)
    return compare_texts(reviewed, present, change, messages=list(MESSAGES.values()))
