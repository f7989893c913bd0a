"""Shared by the tests of proofs, exports and backups."""

import io
import json
import zipfile

from click.testing import CliRunner
from django.db import connection
from hypothesis import strategies as st

from attest.cli import main
from attest.history import guards
from attest.history.events import OPERATOR
from attest.history.log import writing
from attest.reports.exports import ExportOptions, export_report
from attest.reports.kinds.catalogue import REPORTS


def attest(*arguments, status=0):
    """Runs a command in this process and checks its exit status. With `status=None`, any will do."""
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert status in (None, result.exit_code), result.output
    return result


def typed(line):
    """Runs a command line as the docs show it."""
    return attest(*line.split()[1:])


def log(count, **fields):
    """Records events. Every third one is about the document `third`."""
    with writing(OPERATOR) as write:
        for _ in range(count):
            defaults = {"document": "other" if write.next_position % 3 else "third"}
            write.record("edited", **(defaults | fields))


def exported(report="history", format="jsonl", **filters):
    options = ExportOptions(format=format, **filters)
    file = export_report(REPORTS[report], options, actor=OPERATOR)
    return b"".join(file.chunks)


def rows(report, **filters):
    return [json.loads(line) for line in exported(report, **filters).splitlines()]


def members(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(contents, method=zipfile.ZIP_DEFLATED):
    """Takes a dict by name or, to repeat a name, a list of pairs."""
    pairs = contents.items() if isinstance(contents, dict) else contents
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in pairs:
            archive.writestr(name, content)
    return file.getvalue()


def behind_the_guards(*statements):
    """Runs SQL with the history's triggers out of the way, as the database's owner could."""
    on_table = " ON history_event" if connection.vendor == "postgresql" else ""
    with connection.cursor() as cursor:
        for name in guards.NAMES[connection.vendor]:
            cursor.execute(f"DROP TRIGGER {name}{on_table}")
        for statement in statements:
            cursor.execute(statement)
    # PostgreSQL alters no table while checks of foreign keys to it are still deferred.
    connection.check_constraints()
    guards.install(connection)


@st.composite
def damaged(draw, content):
    """The bytes with a few of them changed, dropped or added."""
    start = draw(st.integers(0, len(content) - 1))
    awkward_json = st.sampled_from([b"null", b"-1", b"9" * 30, b'"', b"\n", b"[]", b"\\u0000", b"1e999"])
    inserted = draw(st.binary(max_size=4) | awkward_json)
    end = start + draw(st.integers(0, 4))
    return content[:start] + inserted + content[end:]
