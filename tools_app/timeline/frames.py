"""What a page must be sent to bring it from the step that it has to the latest."""

from typing import Any

from django.template.loader import render_to_string
from django.utils.html import format_html

from tools_app.access.viewer import Viewer
from tools_app.live.news import News, Piece, joined
from tools_app.loop.log import Log, Totals
from tools_app.loop.steps import Authorization, Validation
from tools_app.models import Session
from tools_app.timeline.rows import Row, rows_after
from tools_app.timeline.tail import Tail

TURNS_SHOWN = 20


def window_context(
    session: Session, viewer: Viewer, last_turn: int, reaching: int | None = None
) -> dict[str, Any]:
    """The latest turns up to one, and back as far as another if that is given."""
    first_turn = min(max(last_turn - TURNS_SHOWN + 1, 1), reaching or last_turn + 1)
    log = session.shown(first_turn, last_turn, viewer.reveals)
    return {
        "session": session,
        "viewer": viewer,
        "rows": rows_after(log),
        "first_turn": first_turn,
        "tail": Tail(log),
        "totals": session.totals,
    }


def steps_frame(viewer: Viewer, log: Log, totals: Totals, after: int, session: Session | None = None) -> str:
    rows = rows_after(log, after)
    refused = [
        row.call for row in rows if isinstance(row.step, Validation | Authorization) and not row.step.ok
    ]
    context = {
        "viewer": viewer,
        "rows": rows,
        # A call that is on the page already gets its faulty argument marked.
        "revised": [Row(call.step, log) for call in refused if call and call.step.seq <= after],
        "tail": Tail(log),
        "totals": totals,
        "session": session,
    }
    return render_to_string("timeline/frame.html", context)


def news_frame(viewer: Viewer, latest: News, after: int) -> str:
    frame = steps_frame(viewer, viewer.mask(latest.mask).log(latest.turn), latest.totals, after)
    # The first step names the session.
    return frame if after else frame + _text_for("#title", latest.mask.text(latest.title))


def redrawn_frame(session: Session, viewer: Viewer) -> str:
    """Everything anew, for when a value already on the page turns out to be sensitive."""
    context = window_context(session, viewer, session.turns)
    return render_to_string("timeline/frame.html", context | {"is_redrawn": True})


def draft_frame(pieces: list[Piece]) -> str:
    return render_to_string("timeline/draft_frame.html", {"pieces": joined(pieces)})


def trouble_frame(message: str) -> str:
    return _text_for("#toast", message)


def _text_for(target: str, text: str) -> str:
    return format_html('<hx-partial hx-target="{}">{}</hx-partial>', target, text)
