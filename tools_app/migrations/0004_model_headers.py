from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tools_app", "0003_marks_of_saved_tools")]

    operations = [
        migrations.AddField(model_name="chatmodel", name="sealed_headers", field=models.TextField(blank=True))
    ]
