"""The import to compare with: `python -m benchmarks.django_import_export STEP [FILE]`. `STEPS` lists the steps.

It has the settings that django-import-export's guide gives for large files, and one table with the register's indexes.
"""

# Django must be set up before django-import-export is imported.
# ruff: noqa: E402

import os
import sys
from pathlib import Path

import django
import environ
import tablib
from django.conf import settings
from django.db import connection, models

database = environ.Env.db_url_config(os.environ["DATABASE_URL"])
if "sqlite" in database["ENGINE"]:
    database["OPTIONS"] = {"init_command": "PRAGMA journal_mode=WAL"}
settings.configure(INSTALLED_APPS=["benchmarks"], DATABASES={"default": database}, TIME_ZONE="UTC", USE_I18N=False)
django.setup()

from import_export import instance_loaders, resources


class Page(models.Model):
    id = models.TextField(primary_key=True)
    title = models.TextField()
    url = models.TextField()
    doc_class = models.TextField(blank=True)
    updated_at = models.DateField(null=True)
    owner = models.TextField(blank=True)
    approval_state = models.TextField(blank=True)
    reviewed_at = models.DateField(null=True)

    class Meta:
        app_label = "benchmarks"
        indexes = [
            models.Index(fields=["url"], name="page_by_url"),
            models.Index(fields=["owner", "id"], condition=~models.Q(approval_state=""), name="page_by_owner"),
            models.Index(fields=["id"], condition=~models.Q(approval_state=""), name="page_by_id"),
        ]


class AddOnlyResource(resources.ModelResource):
    """Takes every row for a new one, and so looks nothing up."""

    class Meta:
        model = Page
        use_bulk = True
        batch_size = 1000
        skip_diff = True
        force_init_instance = True


class AddOrUpdateResource(resources.ModelResource):
    """Loads the stored rows with one query, and writes none that is unchanged."""

    class Meta:
        model = Page
        use_bulk = True
        batch_size = 1000
        instance_loader_class = instance_loaders.CachedInstanceLoader
        skip_unchanged = True
        skip_html_diff = True
        report_skipped = False


def create_table() -> None:
    with connection.schema_editor() as editor:
        editor.create_model(Page)


def import_file(file: str, resource: resources.ModelResource, outcome: str, dry_run: bool = False) -> None:
    """Fails unless every row has this outcome."""
    rows = tablib.Dataset().load(Path(file).read_text(), format="csv")
    result = resource.import_data(rows, dry_run=dry_run, raise_errors=True, use_transactions=True)
    assert result.totals[outcome] == len(rows), result.totals


STEPS = {
    "create-table": create_table,
    "dry-run": lambda file: import_file(file, AddOnlyResource(), outcome="new", dry_run=True),
    "add-only": lambda file: import_file(file, AddOnlyResource(), outcome="new"),
    "add-or-update": lambda file: import_file(file, AddOrUpdateResource(), outcome="new"),
    "unchanged": lambda file: import_file(file, AddOrUpdateResource(), outcome="skip"),
}

if __name__ == "__main__":
    step, *arguments = sys.argv[1:]
    STEPS[step](*arguments)
