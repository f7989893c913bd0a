import json
import subprocess
import sys
from datetime import UTC

import pytest
import rfc8785
from django.db import DatabaseError, connection, transaction
from hypothesis import given
from hypothesis import strategies as st

from attest.history import events
from attest.history.models import LogEntry
from tests.evidence import log

texts = st.text(st.characters(codec="utf-8") | st.sampled_from('"\\/\0\b\t\n\f\r\x1f\x7f\u2028😀'), max_size=8)
field_names = st.text("abz_09A", max_size=4)
plain = st.none() | st.booleans() | st.integers(-(2**53) + 1, 2**53 - 1) | texts | st.dates()
values = st.dictionaries(
    field_names, plain | st.lists(plain, max_size=2) | st.dictionaries(field_names, plain, max_size=2), max_size=3
)


@given(st.integers(0, 2**53 - 1), st.datetimes(timezones=st.just(UTC)), texts, values)
def test_an_event_is_stored_in_the_canonical_form_of_rfc_8785(position, at, comment, after):
    body = events.encode(
        events.Event(position=position, at=at, kind="x", salt="00", via="cli", comment=comment, after=after)
    )
    assert body == rfc8785.dumps(json.loads(body))
    assert events.decode(body).comment == comment
    assert b"\n" not in body


COPY = "history_event SELECT * FROM history_event WHERE position = 1"
ATTEMPTS = {
    "sqlite": [f"REPLACE INTO {COPY}", f"INSERT OR REPLACE INTO {COPY}", "DELETE FROM history_event"],
    "postgresql": [
        "TRUNCATE history_event CASCADE",
        "SET LOCAL session_replication_role = replica; DELETE FROM history_event",
    ],
}


def test_the_database_refuses_to_update_delete_replace_or_truncate_events(db):
    log(3)
    before = list(LogEntry.objects.values_list("position", "body"))
    for statement in [
        "UPDATE history_event SET body = '{}'",
        "DELETE FROM history_event WHERE position = 2",
        f"INSERT INTO {COPY} ON CONFLICT (position) DO UPDATE SET body = '{{}}'",
        *ATTEMPTS[connection.vendor],
    ]:
        with pytest.raises(DatabaseError, match="append-only"), transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(statement)
    assert list(LogEntry.objects.values_list("position", "body")) == before


def test_migrations_alone_leave_every_guard_in_force(site):
    """In a database of its own, as the suite puts the guards back whenever it empties its tables."""
    check = "from attest.history import guards; from django.db import connection as c; print(guards.find_missing(c))"
    script = f"import attest.cli, attest.core.startup; attest.core.startup.boot(); {check}"
    assert subprocess.check_output([sys.executable, "-c", script], env=site.env, text=True) == "set()\n"
