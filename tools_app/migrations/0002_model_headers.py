from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tools_app", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="chatmodel", name="sealed_headers", field=models.TextField(blank=True)
        ),
    ]
