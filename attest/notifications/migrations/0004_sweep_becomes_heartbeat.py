from datetime import timedelta

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def keep_last_sweep(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    sweep = apps.get_model("reminders", "Sweep").objects.first()
    if sweep is not None:
        apps.get_model("background", "Heartbeat").objects.create(
            task="send_digests",
            host="an unknown host",
            started_at=sweep.at,
            finished_at=sweep.at,
            expected_by=sweep.at + timedelta(minutes=15),
        )


class Migration(migrations.Migration):
    dependencies = [
        ("background", "0001_initial"),
        ("reminders", "0003_sign_in_codes"),
    ]

    operations = [
        migrations.RunPython(keep_last_sweep, migrations.RunPython.noop),
        migrations.DeleteModel(name="Sweep"),
    ]
