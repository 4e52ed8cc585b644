"""A row as HTML. What it says is in `templates/timeline/rows/`, a file for each kind of step.

What all rows share is written here: every turn draws about ten, and a template took most of that time.
"""

from html import escape

from django.template import Context, Engine
from django.utils.safestring import SafeString

from tools_app.loop.rounds import Call
from tools_app.loop.steps import UserMessage
from tools_app.runtime.access.viewer import Viewer
from tools_app.timeline.markup import duration, shortened
from tools_app.timeline.rows import Row, letter_of


def row_html(row: Row, viewer: Viewer | None, elsewhere: str = "") -> SafeString:
    """A row as an `<li>`. `elsewhere` is the URL of the row's session, if it is drawn on another page."""
    step, style, call, seq = row.step, row.style, row.call, row.step.seq
    anchor = "" if elsewhere else f'id="step-{seq}" '
    of_call = f' data-call="{escape(call.id)}"' if call else ""
    label = "" if isinstance(step, UserMessage) else f"<b>{style.label}</b>"
    templates = [f"timeline/rows/{step.kind}.html", *["timeline/pictures.html"] * row.has_pictures]
    context = Context(
        {"row": row, "step": step, "call": call, "viewer": viewer, "elsewhere": elsewhere}, use_l10n=False
    )
    said = "".join(Engine.get_default().get_template(name).render(context) for name in templates)
    return SafeString(f"""
<li {anchor}class="step {style.tone} is-{step.kind}" data-seq="{seq}" data-at="{step.at.isoformat()}"{of_call}>
  <a class="seq{" long" * (seq > 999)}" href="{escape(elsewhere)}?step={seq}"
     aria-label="Inspect step {seq}, {style.label}">{seq}</a>
  <div class="rail {style.rail}" aria-hidden="true"><i>{style.glyph}</i></div>
  <div class="what">
    {letter_html(call) if call else ""} {label} {_origin(row)}
    {said}
  </div>
  <small>{escape(duration(row.duration_ms))}</small>
</li>
""")


def _origin(row: Row) -> str:
    if row.injected:
        return f'<span class="tag wait" data-injected>injected: {escape(row.injected)}</span>'
    return '<span class="tag app">edited</span>' if row.step.edited else ""


def letter_html(call: Call) -> SafeString:
    if not (letter := letter_of(call)):
        return SafeString()
    name = escape(shortened(call.step.name, 80))
    return SafeString(f'<span class="letter" title="Call {letter} of this reply: {name}">{letter}</span>')
