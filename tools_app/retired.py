"""Names of the first release that we no longer use. `moved.py` keeps them where they were."""

import re
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from tools_app.access.viewer import Viewer
from tools_app.formats.runs import messages
from tools_app.formats.runs.exchanges import Result, Said
from tools_app.formats.runs.messages.content import text_of
from tools_app.formats.runs.transcript import Transcript
from tools_app.formats.runs.values import either
from tools_app.forms.implementations import forms_of_kinds
from tools_app.loop.ports import Reply
from tools_app.models import Session
from tools_app.review import digests
from tools_app.review.diagnosis import Diagnosis
from tools_app.schema.strict_json import JsonObject
from tools_app.timeline.rows import rows_after
from tools_app.timeline.tail import Tail

TURNS_SHOWN, TURNS_REPLAYED, TURNS_TIMED = 20, 100, 20
BRANCHINGS = 20
FORMS = forms_of_kinds()
DEPEND_ON_HISTORY = ("ungrounded_answer", "no_tool_used")


@dataclass
class Conversation:
    api: str = "openai-chat"
    system: list[str] = field(default_factory=list)
    entries: list[str | Reply | Result] = field(default_factory=list)
    _transcript: Transcript = field(default_factory=Transcript)

    def read(self, message: JsonObject) -> None:
        if message.get("role") in ("system", "developer"):
            self.system.append(text_of(either(message, "content", "parts")))
            return
        self._transcript.set(api=self.api)
        messages.read(message, self._transcript)
        self.api, self.entries = self._transcript.preamble.api, []
        for exchange in deepcopy(self._transcript).finish().exchanges:
            self.entries += [each.text if isinstance(each, Said) else each for each in exchange.given]
            self.entries += filter(None, [exchange.reply])


def any_of(texts: list[str], depth: int = BRANCHINGS) -> str:
    return f"(?:{'|'.join(map(re.escape, sorted(texts, key=len, reverse=True)))})"


def window_context(
    session: Session, viewer: Viewer, last_turn: int, reaching: int | None = None
) -> dict[str, Any]:
    first_turn = min(max(last_turn - TURNS_SHOWN + 1, 1), reaching or last_turn + 1)
    log = session.shown(first_turn, last_turn, viewer.reveals)
    rows = rows_after(log)
    context = {"rows": rows, "windows": [{"rows": rows}], "first_turn": first_turn, "tail": Tail(log)}
    return context | {"session": session, "viewer": viewer, "totals": session.totals}


def remarks(session: Session, viewer: Viewer, first_turn: int = 1) -> dict[str, Any]:
    digests.update(session)
    diagnosis, mask = Diagnosis.of(session), viewer.mask(session.current_mask)
    found = diagnosis.after((session.stored_log.start_of_turn(first_turn) or session.last_seq + 1) - 1)
    notes = {note.seq: mask.text(note.text) for note in session.notes.all()}
    return {"findings": None if diagnosis.is_withheld else found, "notes": notes}
