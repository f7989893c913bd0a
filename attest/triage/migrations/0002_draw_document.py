"""Points each draw at its document. The cached survey is dropped, and is taken again when a page needs it."""

from typing import Any

from django.db import migrations, models


def link_draws(apps: Any, editor: Any) -> None:
    Document = apps.get_model("documents", "Document")
    Draw = apps.get_model("triage", "Draw")

    matching = Document.objects.filter(public_id=models.OuterRef("public_id"))
    Draw.objects.update(document=models.Subquery(matching.values("pk")))
    Draw.objects.filter(document=None).delete()

    editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [("triage", "0001_initial"), ("documents", "0006_drop_json_tables")]

    operations = [
        migrations.RenameField("Draw", "document", "public_id"),
        migrations.AddField(
            "Draw",
            "document",
            models.OneToOneField("documents.Document", models.CASCADE, null=True, related_name="draw"),
        ),
        migrations.RunPython(link_draws),
        migrations.RemoveField("Draw", "public_id"),
        migrations.AlterField(
            "Draw", "document", models.OneToOneField("documents.Document", models.CASCADE, related_name="draw")
        ),
        migrations.DeleteModel("KeptSurvey"),
        migrations.CreateModel(
            name="CachedSurvey",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("body", models.TextField()),
            ],
        ),
    ]
