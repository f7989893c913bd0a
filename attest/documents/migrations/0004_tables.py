import django.db.models.deletion
from django.db import migrations, models

import attest.core.fields


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_owner"),
        ("documents", "0003_class_index"),
        ("history", "0004_log_entry"),
    ]

    operations = [
        migrations.AlterField(
            model_name="usage",
            name="count",
            field=models.BigIntegerField(),
        ),
        migrations.RenameModel(
            old_name="Usage",
            new_name="OldUsage",
        ),
        migrations.CreateModel(
            name="Document",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("public_id", attest.core.fields.KeyField()),
                ("title", models.TextField(blank=True)),
                ("url", models.TextField(blank=True)),
                ("space", models.TextField(blank=True)),
                ("path", models.TextField(blank=True)),
                ("template", models.TextField(blank=True)),
                ("version", models.TextField(blank=True)),
                ("updated_at", models.DateTimeField(null=True)),
                ("family", models.TextField(blank=True)),
                ("version_state", models.TextField(default="current")),
                ("gone", models.BooleanField(default=False)),
                ("source", models.TextField(blank=True)),
                ("recorded_at", models.DateTimeField()),
                ("given_class", models.TextField(blank=True)),
                ("approval_state", models.TextField(blank=True)),
                ("submitted_by", models.TextField(blank=True)),
                ("review_interval", models.TextField(blank=True)),
                ("first_review_on", models.DateField(null=True)),
                ("snoozed_until", models.DateField(null=True)),
                ("reviewed_at", models.DateTimeField(null=True)),
                ("reviewed_version", models.TextField(blank=True)),
                ("needs_changes", models.BooleanField(default=False)),
                ("flagged", models.BooleanField(default=False)),
                ("doc_class", models.TextField(default="unknown")),
                ("changed_since_review", models.BooleanField(default=False)),
                ("tracked", models.BooleanField()),
                ("base_status", models.TextField()),
                ("due_on", models.DateField(null=True)),
                ("url_key", attest.core.fields.KeyField(blank=True)),
                ("search_text", attest.core.fields.KeyField()),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="documents",
                        to="accounts.owner",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(condition=models.Q(("url_key__gt", "")), fields=["url_key"], name="document_by_url"),
                    models.Index(
                        condition=models.Q(("doc_class__gt", "")),
                        fields=["doc_class", "public_id"],
                        name="document_by_class",
                    ),
                    models.Index(fields=["search_text"], name="document_by_search_text"),
                    models.Index(
                        condition=models.Q(("owner__isnull", False)),
                        fields=["owner", "public_id"],
                        name="document_by_owner",
                    ),
                    models.Index(
                        condition=models.Q(("tracked", True)),
                        fields=["public_id", "base_status", "due_on", "owner", "doc_class", "tracked"],
                        name="document_tracked",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("public_id",), name="document_public_id_is_unique"),
                    models.CheckConstraint(
                        condition=models.Q(("public_id", ""), _negated=True), name="document_has_an_id"
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("approval_state", ""),
                            ("approval_state", "draft"),
                            ("approval_state", "approved"),
                            ("approval_state", "retired"),
                            _connector="OR",
                        ),
                        name="document_approval_state_is_known",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("version_state", "current"), ("version_state", "superseded"), _connector="OR"
                        ),
                        name="document_version_state_is_known",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("base_status", "retired"),
                            ("base_status", "draft"),
                            ("base_status", "needs_changes"),
                            ("base_status", "untracked"),
                            ("base_status", "never_reviewed"),
                            ("base_status", "current"),
                            _connector="OR",
                        ),
                        name="document_base_status_is_known",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("due_on", None), ("reviewed_at__isnull", False), _connector="OR"),
                        name="document_is_due_only_after_a_review",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Usage",
            fields=[
                (
                    "document",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="usage",
                        serialize=False,
                        to="documents.document",
                    ),
                ),
                ("count", models.BigIntegerField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Delegation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "delegate",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="delegations", to="accounts.owner"
                    ),
                ),
                (
                    "document",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="delegations", to="documents.document"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="FormerKey",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", attest.core.fields.KeyField()),
                ("document", models.TextField()),
            ],
            options={
                "indexes": [models.Index(fields=["key"], name="former_key_by_key")],
            },
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                (
                    "event",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="review",
                        serialize=False,
                        to="history.logentry",
                    ),
                ),
                ("outcome", models.TextField()),
                ("reviewed_at", models.DateTimeField()),
                ("recorded_at", models.DateTimeField()),
                ("reviewer", models.TextField(blank=True)),
                ("via", models.TextField()),
                ("version", models.TextField(blank=True)),
                ("withdrawn", models.BooleanField(default=False)),
                (
                    "document",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="reviews", to="documents.document"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            ("outcome__in", ("still_current", "needs_changes", "approve", "retire", "return_to_draft"))
                        ),
                        name="review_outcome_is_known",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Flag",
            fields=[
                (
                    "event",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="flag",
                        serialize=False,
                        to="history.logentry",
                    ),
                ),
                ("flagged_at", models.DateTimeField()),
                ("reporter", models.TextField()),
                ("comment", models.TextField(blank=True)),
                (
                    "document",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="flags", to="documents.document"
                    ),
                ),
                (
                    "answered_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="answered_flags",
                        to="documents.review",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="document",
            name="last_review",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="documents.review",
            ),
        ),
        migrations.CreateModel(
            name="Succession",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "document",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="successions", to="documents.document"
                    ),
                ),
                (
                    "successor",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="predecessions",
                        to="documents.document",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DocumentKey",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("spelling", models.TextField()),
                ("key", attest.core.fields.KeyField()),
                (
                    "document",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="keys", to="documents.document"
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["key"], name="document_key_by_key")],
            },
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(
                condition=models.Q(("last_review__isnull", False)), fields=["last_review"], name="document_by_review"
            ),
        ),
    ]
