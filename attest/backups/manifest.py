"""What a backup says of itself. The zip holds this manifest, and one JSON Lines member for each table."""

from datetime import datetime

import msgspec

from attest.core.schema import MigrationKey
from attest.history.proofs.archives import Format

FORMAT = Format(format="attest-backup", version=1)


class Table(msgspec.Struct):
    columns: list[str]
    rows: int = 0


class Manifest(Format, frozen=True, kw_only=True):
    """`tables` is keyed by member name. `migrations` gives the schema that the rows fit."""

    created_at: datetime
    secret_key_id: str
    migrations: list[MigrationKey]
    tables: dict[str, Table]


def member_name(table_name: str) -> str:
    return f"{table_name}.jsonl"
