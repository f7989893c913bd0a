"""Triggers by which the database itself refuses to change or remove an event.

SQLite drops a table's triggers when a migration rebuilds the table, so such a migration must call `install` again.
"""

from django.db.backends.base.base import BaseDatabaseWrapper

MESSAGE = "The history is append-only"
SQLITE_ABORT = f"BEGIN SELECT RAISE(ABORT, '{MESSAGE}'); END"

INSTALL_SQL = {
    "sqlite": [
        f"CREATE TRIGGER IF NOT EXISTS history_no_update BEFORE UPDATE ON history_event {SQLITE_ABORT}",
        f"CREATE TRIGGER IF NOT EXISTS history_no_delete BEFORE DELETE ON history_event {SQLITE_ABORT}",
        # INSERT OR REPLACE removes a row without firing the trigger on DELETE.
        "CREATE TRIGGER IF NOT EXISTS history_no_replace BEFORE INSERT ON history_event "
        f"WHEN NEW.position <= (SELECT MAX(position) FROM history_event) {SQLITE_ABORT}",
    ],
    "postgresql": [
        "CREATE OR REPLACE FUNCTION history_refuse() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{MESSAGE}'; END $$",
        "CREATE OR REPLACE TRIGGER history_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON history_event "
        "FOR EACH STATEMENT EXECUTE FUNCTION history_refuse()",
        "ALTER TABLE history_event ENABLE ALWAYS TRIGGER history_append_only",
    ],
}
LIST_ENABLED_SQL = {
    "sqlite": "SELECT name FROM sqlite_master WHERE type = 'trigger' AND tbl_name = 'history_event'",
    "postgresql": "SELECT tgname FROM pg_trigger WHERE tgrelid = 'history_event'::regclass AND tgenabled = 'A'",
}
NAMES = {
    "sqlite": {"history_no_update", "history_no_delete", "history_no_replace"},
    "postgresql": {"history_append_only"},
}


def install(connection: BaseDatabaseWrapper) -> None:
    with connection.cursor() as cursor:
        for statement in INSTALL_SQL[connection.vendor]:
            cursor.execute(statement)


def find_missing(connection: BaseDatabaseWrapper) -> set[str]:
    """Returns the names of the triggers that are absent or switched off."""
    with connection.cursor() as cursor:
        cursor.execute(LIST_ENABLED_SQL[connection.vendor])
        enabled = {name for (name,) in cursor.fetchall()}
    return NAMES[connection.vendor] - enabled
