"""Moves each connection into its source's row, and makes runs and remembered state point at that row."""

from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

SETTINGS = ("url", "tenant", "user", "parts", "branch", "folder", "base_url", "default_owner")


def move_rows(apps: Any, editor: Any) -> None:
    move_connections(apps)
    move_runs(apps)
    # PostgreSQL alters no table while checks of its foreign keys are still deferred.
    editor.connection.check_constraints()


def move_connections(apps: Any) -> None:
    sources = apps.get_model("sources", "Source").objects
    memories = apps.get_model("sources", "Memory").objects
    states = apps.get_model("sources", "SyncState").objects

    for connection in apps.get_model("sources", "Connection").objects.order_by("pk").iterator():
        source, _ = sources.get_or_create(name=connection.name, defaults={"location": connection.url})
        source.kind = connection.kind
        source.settings = {name: getattr(connection, name) for name in SETTINGS if getattr(connection, name)}
        source.schedule = connection.schedule
        source.encrypted_secret = connection.sealed_secret
        source.due_at = connection.due_at
        source.full_sync_requested = connection.thorough
        source.lease = connection.lease
        source.leased_until = connection.leased_until
        source.synced_at = connection.synced_at
        source.last_error = connection.error
        source.save()

        memory = memories.filter(connection=connection).first()
        if memory is not None:
            states.create(source=source, json=memory.text)


def move_runs(apps: Any) -> None:
    sources = apps.get_model("sources", "Source").objects
    source_runs = apps.get_model("sources", "SourceRun").objects

    for run in apps.get_model("sources", "Run").objects.order_by("pk").iterator(chunk_size=100):
        source, _ = sources.get_or_create(name=run.source, defaults={"location": None})
        source_runs.create(
            source=source,
            at=run.at,
            by=run.by,
            result=run.result,
            error=run.error,
            problems=run.problems,
            problem_count=run.problem_count,
        )


class Migration(migrations.Migration):
    dependencies = [("documents", "0006_drop_json_tables"), ("sources", "0003_fill_source_records")]

    operations = [
        migrations.AlterField("source", "location", models.TextField(blank=True, default="", null=True)),
        migrations.AddField("source", "kind", models.CharField(blank=True, max_length=30)),
        migrations.AddField("source", "settings", models.JSONField(blank=True, default=dict)),
        migrations.AddField(
            "source",
            "schedule",
            models.IntegerField(
                choices=[(15, "Every 15 minutes"), (60, "Every hour"), (1440, "Every day"), (0, "Only when asked")],
                default=0,
            ),
        ),
        migrations.AddField("source", "encrypted_secret", models.TextField(blank=True)),
        migrations.AddField("source", "due_at", models.DateTimeField(null=True)),
        migrations.AddField("source", "full_sync_requested", models.BooleanField(default=False)),
        migrations.AddField("source", "lease", models.CharField(blank=True, max_length=32)),
        migrations.AddField("source", "leased_until", models.DateTimeField(null=True)),
        migrations.AddField("source", "synced_at", models.DateTimeField(null=True)),
        migrations.AddField("source", "last_error", models.TextField(blank=True)),
        migrations.AddConstraint(
            "source",
            models.CheckConstraint(
                name="source_syncs_only_if_connected",
                condition=~models.Q(kind="") | models.Q(encrypted_secret="", due_at=None, lease=""),
            ),
        ),
        migrations.CreateModel(
            name="SyncState",
            fields=[
                (
                    "source",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="sync_state",
                        serialize=False,
                        to="sources.source",
                    ),
                ),
                ("json", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="SourceRun",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="sources.source"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("by", models.TextField()),
                ("result", models.TextField(blank=True)),
                ("error", models.TextField(blank=True)),
                ("problems", models.JSONField(default=list)),
                ("problem_count", models.IntegerField(default=0)),
            ],
        ),
        migrations.RunPython(move_rows),
        migrations.DeleteModel("Memory"),
        migrations.DeleteModel("Run"),
        migrations.DeleteModel("Connection"),
    ]
