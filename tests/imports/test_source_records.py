import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from attest.history.events import OPERATOR
from attest.imports import source_records
from attest.imports.records import Listing, Record
from attest.imports.runner import import_records

pytestmark = pytest.mark.django_db
ODD_IDS = ["NULL", 'a"b', "a\\b", "{a,b}", "100%s", "it's", "é x"]


def test_records_are_found_by_any_id_and_without_a_join_that_needs_statistics():
    ids = [*ODD_IDS, *(f"page-{number}" for number in range(200))]
    import_records("wiki", Listing([Record(id=record_id) for record_id in [*ids, "other"]]), actor=OPERATOR)

    with CaptureQueriesContext(connection) as queries:
        assert source_records.load_values("wiki", [*ids, "missing"]).keys() == set(ids)

    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"EXPLAIN {queries[0]['sql']}")
            assert not [line for (line,) in cursor if "Join" in line or "Nested Loop" in line]
