from django.db import migrations


class Migration(migrations.Migration):
    # Apart from the last one, since PostgreSQL alters no table in a transaction that has added rows which refer to it.
    dependencies = [("tools_app", "0022_sign_ins_of_guests")]

    operations = [migrations.RemoveField("workspace", "token_digest")]
