from django.db import models

from tools_app.loop.playback import Playback
from tools_app.models.fields import ValueField
from tools_app.models.session import Session


class StoredPlayback(models.Model):
    """The results that a fork's calls get. They are apart from its row, since only the loop reads them."""

    session = models.OneToOneField(Session, models.CASCADE, primary_key=True, related_name="stored_playback")
    playback: ValueField[Playback] = ValueField(Playback)

    def __str__(self) -> str:
        return f"{len(self.playback.results)} recorded results"
