import django.db.models.deletion
from django.db import migrations, models

import attest.core.fields


class Migration(migrations.Migration):
    dependencies = [
        ("documents", "0004_tables"),
        ("sources", "0001_initial"),
    ]

    operations = [
        migrations.RenameModel(
            old_name="Piece",
            new_name="UploadChunk",
        ),
        migrations.RenameModel(
            old_name="Match",
            new_name="OwnerMatch",
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200, unique=True)),
                ("location", models.TextField(blank=True)),
            ],
        ),
        migrations.AlterField(
            model_name="uploadchunk",
            name="upload",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="chunks", to="sources.upload"
            ),
        ),
        migrations.CreateModel(
            name="SourceRecord",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "source", "record_id", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("record_id", attest.core.fields.KeyField()),
                ("values", models.TextField()),
                (
                    "document",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="source_records",
                        to="documents.document",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="records",
                        to="sources.source",
                    ),
                ),
            ],
        ),
    ]
