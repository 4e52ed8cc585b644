"""The recorded results that a session's calls get: a fork's own or a case's. And the request that it resends."""

from tools_app.loop.original import Original
from tools_app.loop.playback import Playback, Player
from tools_app.models import Session, StoredOriginal, StoredPlayback, picture
from tools_app.runtime import trial_setups
from tools_app.runtime.database import in_pool


def playback_of(session: Session) -> Playback | None:
    if session.origin == Session.Origin.TRIAL:
        return trial_setups.playback_of(session)
    if session.origin == Session.Origin.FORK:
        return StoredPlayback.objects.filter(session=session.id).values_list("playback", flat=True).first()
    return None


def original_of(session: Session) -> Original | None:
    if session.origin == Session.Origin.TRIAL:
        return trial_setups.original_of(session)
    if session.origin == Session.Origin.FORK:
        return StoredOriginal.objects.filter(session=session.id).values_list("original", flat=True).first()
    return None


def player_for(session: Session) -> Player | None:
    playback = playback_of(session)
    return Player(playback, lambda ids: in_pool(picture.data_of, session.id, ids)) if playback else None
