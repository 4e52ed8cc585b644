"""A session as a file, in each format. Every one is made from the masked log."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast
from uuid import UUID

from django.http import HttpResponse
from django.template.loader import render_to_string
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from tools_app import limits
from tools_app.apis import DIALECTS, SCRIPTED
from tools_app.apis.presets import preset_at
from tools_app.formats.sessions import as_request, otlp, program, saved
from tools_app.formats.sessions.saved import SavedSession, Verdict
from tools_app.loop.log import Log
from tools_app.loop.masking import Mask
from tools_app.loop.setup import ModelSpec, Setup
from tools_app.loop.steps import UserMessage
from tools_app.models import Session, Trial, picture
from tools_app.refusal import Refusal, TooLarge
from tools_app.review import digests
from tools_app.review.diagnosis import Diagnosis
from tools_app.runtime import bulk
from tools_app.runtime.access.viewer import Viewer
from tools_app.runtime.database import KEYS_PER_QUERY, in_chunks, in_pool
from tools_app.schema.strict_json import dumps, pretty
from tools_app.timeline.inlining import hash_source, static_text
from tools_app.timeline.inspector import Inspection
from tools_app.timeline.rows import rows_of
from tools_app.transfer.library_mask import LibraryMask
from tools_app.trials.files import converting, trial_file

FORMATS = {
    "json": "JSON, to import here again",
    "html": "One page that replays offline",
    "python": "A Python program",
    "otlp": "OpenTelemetry spans",
    **{api: f"Transcript for {dialect.label}" for api, dialect in DIALECTS.items()},
}

_STYLES = ("css/base.css", "css/components.css", "css/workbench.css", "css/timeline.css", "css/review.css")
_SCRIPTS = ("js/workbench/player.js", "js/workbench/pins.js", "js/standalone.js")


@dataclass(frozen=True)
class File:
    content: str
    content_type: str
    name: str

    def as_download(self) -> HttpResponse:
        headers = {"Content-Disposition": content_disposition_header(True, self.name) or ""}
        return HttpResponse(self.content, f"{self.content_type}; charset=utf-8", headers=headers)


def download(session: Session, wanted: str) -> HttpResponse:
    """Returns a session's export as a response.

    That is encoded already, so a child process which makes it leaves the server less to do.
    """
    return export(session, wanted).as_download()


def export(session: Session, wanted: str) -> File:
    if wanted not in FORMATS:
        raise Refusal(f"The format must be one of: {', '.join(FORMATS)}.", field="format")
    # A program is for the requests to come, so it takes a real model that was chosen after the last one.
    chosen = session.model if wanted == "python" and session.model and session.model.api in DIALECTS else None
    whole = as_saved(session, with_wires=wanted == "json", model=chosen.spec if chosen else None)
    assert whole.setup
    log, stem = Log(whole.steps), slugify(whole.title)[:50] or "session"
    if wanted == "html":
        return File(_standalone(session, log, whole), "text/html", f"{stem}.html")
    if wanted == "python":
        return File(_program(session, log, whole.setup), "text/x-python", f"{stem.replace('-', '_')}_loop.py")
    if wanted == "json":
        return File(dumps(saved.write(whole)), "application/json", f"{stem}.json")
    data = otlp.write(log, str(session.id)) if wanted == "otlp" else as_request(log, whole.setup, wanted)
    return File(pretty(data), "application/json", f"{stem}.{wanted}.json")


def trial_as_file(trial: Trial, library: LibraryMask, follows_sources: bool = True) -> File:
    file = converting.as_file(trial, follows_sources)
    return File(
        trial_file.write(file, library.in_library),
        "application/yaml",
        f"{slugify(str(trial))[:50] or 'trial'}.yaml",
    )


def as_saved(
    session: Session, with_wires: bool = True, model: ModelSpec | None = None, with_links: bool = False
) -> SavedSession:
    """Returns a session, masked, in the form that its file holds.

    `with_links`: it goes in one file with others, among which are its caller or its sub-agents.
    """
    log, rulings = session.shown(), Diagnosis.of(session).rulings.items()
    around_the_log = SavedSession(
        steps=[],
        setup=session.setup(model or _model_of(session, log)),
        title=session.title,
        tags=session.tag_list,
        notes=dict(session.notes.values_list("seq", "text")),
        wires=session.steps.filter(seq__lte=log.last_seq).packed_wires() if with_wires else {},
        verdict=cast("Verdict", session.verdict),
        dismissed=sorted(place for place, confirms in rulings if not confirms),
        confirmed=sorted(place for place, confirms in rulings if confirms),
        key=str(session.id) if with_links and session.caller_id else "",
        sub_runs={str(key): seq for key, seq in session.sub_runs.values_list("id", "caller_seq")}
        if with_links
        else {},
        created=session.created,
        updated=session.updated,
    )
    return replace(
        around_the_log.masked(session.current_mask), steps=picture.with_data(session.id, log.steps)
    )


def _model_of(session: Session, log: Log) -> ModelSpec:
    """Returns the model that last answered, or else the session's. An import's own model is only a stand-in."""
    if log.rounds:
        return log.rounds[-1].setup.model
    return session.model.spec if session.model else ModelSpec(name=SCRIPTED, api=SCRIPTED)


def _program(session: Session, log: Log, setup: Setup) -> str:
    first = next((step.text for step in log.steps if isinstance(step, UserMessage)), "Hello.")
    # A lent model's variables are its owner's business.
    own = session.workspace.chat_models.filter(base_url=setup.model.base_url, api=setup.model.api).exclude(
        base_url=""
    )
    if not (model := next((each for each in own if each.id == session.model_id), own.first())):
        return program.write(setup, first)
    variable = model.key_variable or (None if preset_at(model.base_url) else "")
    return program.write(setup, first, variable, list(model.shown_headers))


def _standalone(session: Session, log: Log, whole: SavedSession) -> str:
    style, script = static_text(*_STYLES), static_text(*_SCRIPTS)
    digests.update(session)
    diagnosis = Diagnosis.of(session)
    found = diagnosis.after(0)
    context = {
        "title": whole.title or "Session",
        "viewer": Viewer(session.id, url=""),
        "inspections": [Inspection(session, Mask(), row) for row in rows_of(log)],
        "diagnosis": diagnosis,
        "findings": diagnosis.within([range(1, log.last_seq + 1)]),
        "listed": found,
        "counts": dict(diagnosis.counts()),
        "notes": whole.notes,
        "totals": session.totals,
        "style": style,
        "script": script,
        "policy": "default-src 'none'; img-src data:; "
        f"style-src {hash_source(style)}; script-src {hash_source(script)}",
    }
    return render_to_string("review/standalone.html", context)


async def export_many(ids: Sequence[UUID]) -> HttpResponse:
    """Returns a download of many sessions: our own session files, one a line."""
    return await bulk.run(await in_pool(_are_large, ids), _export_many, ids)


def _are_large(ids: Sequence[UUID]) -> bool:
    return len(ids) > KEYS_PER_QUERY or Session.objects.filter(id__in=ids).are_large()


def _export_many(ids: Sequence[UUID]) -> HttpResponse:
    lines, room = [], limits.OWN_FILE_BYTES
    # The oldest first, so that they are listed in the same order where they are imported.
    for batch in in_chunks(ids[::-1]):
        found = Session.objects.prefetch_related("workspace").in_bulk(batch)
        for session in filter(None, map(found.get, batch)):
            lines.append(f"{dumps(saved.write(as_saved(session, with_links=True)))}\n")
            if (room := room - len(lines[-1].encode())) < 0:
                raise TooLarge("These sessions are too large for one file. Export fewer.")
    return File("".join(lines), "application/jsonl", "sessions.jsonl").as_download()
