from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("tuning", "0001_initial"), ("documents", "0006_drop_json_tables")]

    operations = [migrations.RenameModel("Trial", "LiveShadow")]
