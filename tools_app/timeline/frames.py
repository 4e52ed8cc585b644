"""What a page must be sent to bring it from the step that it has to the latest."""

from itertools import groupby
from operator import itemgetter
from uuid import UUID

from django.template.loader import render_to_string

from tools_app.loop.log import Log, Totals
from tools_app.loop.steps import Authorization, Validation
from tools_app.runtime.news import Piece
from tools_app.timeline.rows import Row, rows_after
from tools_app.timeline.tail import Tail


def steps_frame(session_id: UUID, log: Log, totals: Totals, after: int, title: str = "") -> str:
    rows = rows_after(log, after)
    refused = [
        row.call for row in rows if isinstance(row.step, Validation | Authorization) and not row.step.ok
    ]
    context = {
        "session_id": session_id,
        "rows": rows,
        # A call that is on the page already gets its faulty argument marked.
        "revised": [Row(call.step, log) for call in refused if call and call.step.seq <= after],
        "tail": Tail(log),
        "totals": totals,
        "title": title,
    }
    return render_to_string("timeline/frame.html", context)


def draft_frame(pieces: list[Piece]) -> str:
    joined = [
        (channel, "".join(text for _, text in run)) for channel, run in groupby(pieces, key=itemgetter(0))
    ]
    return render_to_string("timeline/draft_frame.html", {"pieces": joined})
