"""Whose recorder a URL is, and whether a request may pass."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import UUID

from django.conf import settings

from tools_app import limits
from tools_app.models import ChatModel, Recorder, Room
from tools_app.models.chat_model import model_with_id
from tools_app.models.room import room_that_lends
from tools_app.models.workspace import workspace_with_id
from tools_app.refusal import Conflict, Forbidden, NotFound, StorageFailure, TooBusy
from tools_app.runtime.access.rates import Rate
from tools_app.runtime.database import in_pool

# For this long after a request, the host's recorder passes others on while the database cannot be read. A failure to
# record must not fail the application.
REMEMBERED_S = 600

_host_rate = Rate(limits.RECORDED_PER_MINUTE, "requests to this recorder")
_guest_rate = Rate(limits.GUEST_RECORDED_PER_MINUTE, "requests to your recorders")
_under_way = Counter[UUID]()
_next_reads: dict[str, "asyncio.Task[AdmittedRecorder | None]"] = {}
_last_seen: dict[str, tuple[float, "AdmittedRecorder"]] = {}


@dataclass(frozen=True)
class AdmittedRecorder:
    """A recorder and its model, as they stand when a request arrives."""

    recorder: Recorder
    # The room whose budget pays, if its model is a lent one.
    lender: Room | None = None

    @property
    def is_hosts(self) -> bool:
        return self.recorder.workspace.is_host

    @property
    def model(self) -> ChatModel:
        """The recorder's model. Raises a refusal if that has been deleted or is no longer lent."""
        if not (model := self.recorder.model):
            raise Conflict("This recorder's model has been deleted. Choose another on the recorder's page.")
        if model.workspace_id != self.recorder.workspace_id and not self.lender:
            raise Forbidden("The host no longer lends this model. Choose another on the recorder's page.")
        return model


async def admit(token: str) -> AdmittedRecorder:
    try:
        if token not in _next_reads:
            _next_reads[token] = asyncio.create_task(_read_soon(token))
        admitted = await asyncio.shield(_next_reads[token])
    except StorageFailure:
        seen_at, admitted = _last_seen.get(token, (0, None))
        if not admitted or time.monotonic() > seen_at + REMEMBERED_S:
            raise
        return admitted
    if not admitted:
        _last_seen.pop(token, None)
        raise NotFound("No recorder has this URL. It may have been renewed or deleted.")
    if admitted.is_hosts:
        _last_seen[token] = time.monotonic(), admitted
    return admitted


def forget(recorder: Recorder) -> None:
    _last_seen.pop(recorder.token, None)


@contextmanager
def counted(admitted: AdmittedRecorder) -> Iterator[None]:
    """Counts a request against the limits on rate and on requests at once, and refuses one that is over them.

    A guest's limits hold for all their recorders together.
    """
    who = admitted.recorder.id if admitted.is_hosts else admitted.recorder.workspace_id
    (_host_rate if admitted.is_hosts else _guest_rate).count(who)
    most = limits.RECORDED_AT_ONCE if admitted.is_hosts else limits.GUEST_RUNS
    if _under_way[who] >= most:
        raise TooBusy(f"{most:,} of your requests are under way already. Wait for one to finish.")
    _under_way[who] += 1
    try:
        yield
    finally:
        _under_way[who] -= 1
        if not _under_way[who]:
            del _under_way[who]


async def check_storage(admitted: AdmittedRecorder) -> None:
    if not admitted.is_hosts:
        await in_pool(admitted.recorder.workspace.check_storage, "sessions")


async def _read_soon(token: str) -> AdmittedRecorder | None:
    """Reads a recorder a moment later, so that requests which arrive together share one read.

    None joins a read that has begun, which could be out of date.
    """
    try:
        await asyncio.sleep(0)
    finally:
        del _next_reads[token]
    return await in_pool(_read, token)


def _read(token: str) -> AdmittedRecorder | None:
    recorder = Recorder.with_token(token)
    workspace = workspace_with_id.first(recorder.workspace_id) if recorder else None
    if not recorder or not workspace or not (workspace.is_host or settings.PLAYGROUND_SHARED):
        return None
    recorder.workspace = workspace
    model = recorder.model = model_with_id.first(recorder.model_id) if recorder.model_id else None
    if not model:
        return AdmittedRecorder(recorder)
    is_own = model.workspace_id == workspace.id
    [model.workspace] = [workspace] if is_own else workspace_with_id.all(model.workspace_id)
    room_id = None if is_own else workspace.room_id
    return AdmittedRecorder(recorder, room_that_lends.first(room_id, model.id) if room_id else None)
