"""The application's request that a fork sends again."""

from django.db import models

from tools_app.loop.original import Original
from tools_app.models.fields import ValueField
from tools_app.models.session import Session


class StoredOriginal(models.Model):
    """A copy of it, since a fork's log ends before that request and the original session may be deleted."""

    session = models.OneToOneField(Session, models.CASCADE, primary_key=True, related_name="stored_original")
    original: ValueField[Original] = ValueField(Original)

    def __str__(self) -> str:
        return f"a request in {self.original.api}"
