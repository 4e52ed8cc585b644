from typing import Any

from django.db import migrations


def sign_guests_in(apps: Any, schema_editor: Any) -> None:
    """Makes each guest's one token a sign-in, so that their cookie goes on working."""
    sign_in = apps.get_model("tools_app", "SignIn")
    guests = apps.get_model("tools_app", "Workspace").objects.exclude(token_digest="")
    sign_in.objects.bulk_create(
        sign_in(guest_id=guest, key_digest=digest)
        for guest, digest in guests.values_list("id", "token_digest")
    )


class Migration(migrations.Migration):
    dependencies = [("tools_app", "0021_classes")]

    operations = [migrations.RunPython(sign_guests_in)]
