from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tools_app", "0017_masks_find_credentials")]

    operations = [migrations.AddField("batch", "is_imported", models.BooleanField(default=False))]
