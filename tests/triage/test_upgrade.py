"""Draws and a survey as version 0.1.0 stored them."""

import pytest
from django.db import connection

from attest.backups import restoring
from attest.core import schema
from attest.triage.models import Draw
from attest.triage.survey import get_current_survey
from tests import make

DRAW = {"predicted": "draft", "given_class": "draft"}


@pytest.mark.django_db(transaction=True)
def test_draws_find_their_documents_and_those_of_deleted_ones_are_dropped():
    judged_at = make.ago(1)
    migrations = {key for key in schema.list_known_migrations() if key[0] != "triage"} | {("triage", "0001_initial")}

    with schema.changing_schema():
        tables = restoring._rebuild_schema(migrations)
        make.document("2", given_class="policy")
        make.document("1", given_class="draft")
        tables["triage_draw"].objects.create(document="1", **DRAW)
        tables["triage_draw"].objects.create(document="deleted", **DRAW)
        tables["triage_draw"].objects.create(document="2", actual="policy", judged_at=judged_at, **DRAW)
        tables["triage_keptsurvey"].objects.create(pk=1, body="{}")
        connection.check_constraints()
        schema.migrate()

    fields = ["document__public_id", "predicted", "given_class", "actual", "judged_at"]
    assert list(Draw.objects.order_by("pk").values_list(*fields)) == [
        ("1", "draft", "draft", "", None),
        ("2", "draft", "draft", "policy", judged_at),
    ]
    assert get_current_survey().total == 2
