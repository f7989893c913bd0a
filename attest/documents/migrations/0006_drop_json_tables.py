from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("documents", "0005_fill_tables"), ("sources", "0003_fill_source_records")]

    operations = [
        migrations.DeleteModel("Claim"),
        migrations.DeleteModel("Source"),
        migrations.DeleteModel("Link"),
        migrations.DeleteModel("OldUsage"),
        migrations.DeleteModel("Entry"),
    ]
