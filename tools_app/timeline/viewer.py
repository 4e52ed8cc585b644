"""Who is looking at a session decides what they see and can do."""

from dataclasses import dataclass
from uuid import UUID

from tools_app.loop.masking import Mask

REVEAL_COOKIE = "playground_reveal"


@dataclass(frozen=True)
class Viewer:
    session_id: UUID
    # The address under which this viewer finds the session's steps and socket.
    url: str
    is_owner: bool = False
    reveals: bool = False

    def mask(self, of_session: Mask) -> Mask:
        return Mask() if self.is_owner and self.reveals else of_session
