"""What a page must be sent to bring it from the step that it has to the latest."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from django.template.loader import render_to_string
from django.utils.html import format_html

from tools_app.loop.log import Log
from tools_app.loop.rounds import Totals
from tools_app.loop.steps import Authorization, Validation
from tools_app.models import Session
from tools_app.runtime.access.viewer import Viewer
from tools_app.runtime.live.news import News, Piece, joined
from tools_app.timeline.rows import Row
from tools_app.timeline.tail import Tail
from tools_app.timeline.windows import Gap, ReadRounds, window_in, windows_of_page

# A template takes ten times longer to find that a name is missing than that it is empty.
_NO_EXTRAS = dict.fromkeys(("is_redrawn", "title", "mask", "session"))


def page_context(session: Session, viewer: Viewer, linked_seq: int = 0) -> dict[str, Any]:
    windows = windows_of_page(session.last_seq, linked_seq, reader_of(session, viewer))
    return {
        "session": session,
        "viewer": viewer,
        "windows": windows,
        "tail": Tail(windows[-1].log, viewer.is_observed),
        "totals": session.totals,
    }


def reader_of(session: Session, viewer: Viewer) -> ReadRounds:
    return partial(session.shown_rounds, reveals=viewer.reveals)


def stored_frame(session: Session, viewer: Viewer, after: int, mask_stamp: str) -> str:
    """A frame from the database, for a page that has the steps up to `after` under the mask with that stamp."""
    changed = session.current_mask.steps_changed_since(mask_stamp) if after else []
    if changed is None:
        return redrawn_frame(session, viewer)
    context = {"session": session, "mask": session.current_mask, "title": str(session)}
    return _frame(
        viewer, reader_of(session, viewer), Gap(after + 1, session.last_seq), session.totals, changed, context
    )


def news_frame(viewer: Viewer, latest: News, after: int, changed: Sequence[int], has_new_mask: bool) -> str:
    """A frame from a run's news, with no query.

    `changed` are steps on the page with a value that has just been masked.
    """

    def read(first_seq: int, last_seq: int) -> Log:
        return viewer.mask(latest.mask).log(latest.rounds(first_seq, last_seq))

    context: dict[str, Any] = {"mask": latest.mask} if has_new_mask else {}
    # The first step names the session.
    if changed or not after:
        context["title"] = latest.mask.text(latest.title)
    return _frame(viewer, read, Gap(after + 1, latest.seq), latest.totals, changed, context)


def redrawn_frame(session: Session, viewer: Viewer) -> str:
    """A frame that replaces every row, for when any step may have been rewritten or hold a value that is now masked."""
    context = {"is_redrawn": True, "mask": session.current_mask, "title": str(session)}
    return render_to_string("timeline/frame.html", page_context(session, viewer) | context)


def draft_frame(pieces: list[Piece]) -> str:
    return render_to_string("timeline/draft_frame.html", {"pieces": joined(pieces)})


def trouble_frame(message: str) -> str:
    return format_html('<hx-partial hx-target="#toast">{}</hx-partial>', message)


def _frame(
    viewer: Viewer,
    read: ReadRounds,
    lacking: Gap,
    totals: Totals,
    changed: Sequence[int],
    more: dict[str, Any],
) -> str:
    window = window_in(lacking, lacking.last, read)
    revised = [*_rows_showing(changed, read), *_refused_calls(window.rows)]
    context = {
        "viewer": viewer,
        "windows": [window] if lacking else [],
        "revised": {row.step.seq: row for row in revised if row.step.seq < lacking.first}.values(),
        "tail": Tail(window.log, viewer.is_observed),
        "totals": totals,
    }
    return render_to_string("timeline/frame.html", _NO_EXTRAS | context | more)


def _refused_calls(rows: list[Row]) -> Iterator[Row]:
    """The rows of the calls that these rows refuse, to be drawn again with the offending argument marked."""
    for row in rows:
        if isinstance(row.step, Validation | Authorization) and not row.step.ok and row.call:
            yield Row(row.call.step, row.log)


def _rows_showing(seqs: Sequence[int], read: ReadRounds) -> Iterator[Row]:
    """The rows of these steps and of the rest of their calls, since one row can show what another step holds."""
    for seq in seqs:
        log = read(seq, seq)
        call = log.call_of(log[seq])
        yield from (
            Row(step, log) for step in log.steps if step.seq == seq or (call and log.call_of(step) is call)
        )
