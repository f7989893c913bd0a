from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0004_makers_and_leavers_from_the_log"),
    ]

    operations = [
        migrations.CreateModel(
            name="GroupOverage",
            fields=[
                ("email", models.EmailField(max_length=254, primary_key=True, serialize=False)),
                ("seen_at", models.DateTimeField()),
            ],
        ),
    ]
