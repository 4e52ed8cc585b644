from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tools_app", "0018_imported_batches")]

    operations = [migrations.AddField("recorder", "other_requests", models.JSONField(default=dict))]
