from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("history", "0003_proofs"), ("documents", "0002_byte_order")]

    operations = [migrations.RenameModel("Leaf", "LogEntry")]
