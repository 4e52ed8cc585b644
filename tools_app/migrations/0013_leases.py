from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tools_app", "0001_squashed_0012"),
    ]

    operations = [
        migrations.AddField(
            model_name="importjob",
            name="lease_until",
            field=models.DateTimeField(db_index=True, null=True),
        ),
        migrations.AlterField(
            model_name="recorder",
            name="lease_until",
            field=models.DateTimeField(db_index=True, null=True),
        ),
    ]
