"""A fork's playback: the results of an earlier run, which its calls get in place of running tools."""

from django.db import models

from tools_app.loop.playback import Playback
from tools_app.models.fields import ValueField
from tools_app.models.session import Session


class StoredPlayback(models.Model):
    """The recorded results that a fork's calls get.

    They are a copy, so the fork still works after the original session is deleted. They are apart from the fork's row,
    since only the loop reads them.
    """

    session = models.OneToOneField(Session, models.CASCADE, primary_key=True, related_name="stored_playback")
    playback: ValueField[Playback] = ValueField(Playback)

    def __str__(self) -> str:
        return f"{len(self.playback.results)} recorded results"
