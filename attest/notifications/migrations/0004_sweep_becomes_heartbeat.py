from datetime import timedelta
from typing import Any

from django.db import migrations


def keep_last_sweep(apps: Any, editor: Any) -> None:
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
