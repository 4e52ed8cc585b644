"""Making, changing and deleting a recorder. The pages and the API both call these."""

from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest

from tools_app import limits
from tools_app.apis import SCRIPTED
from tools_app.library.examples import add_demo_model
from tools_app.models import ChatModel, Recorder, Session, StoredSign, Workspace
from tools_app.models.chat_model import usable_models
from tools_app.models.locking import lock
from tools_app.models.recorder import new_salt
from tools_app.recording import admission, save_queues
from tools_app.refusal import NotFound
from tools_app.runtime.database import in_pool, in_writer
from tools_app.runtime.live import relay

DEFAULT_NAME = "My app"


def url_of(recorder: Recorder, request: HttpRequest) -> str:
    """Returns a recorder's URL, at the address by which this person has reached us.

    Their application runs beside their browser.
    """
    path = recorder.path
    return settings.PLAYGROUND_URL + path if settings.PLAYGROUND_URL else request.build_absolute_uri(path)


def latest_sessions(recorder: Recorder) -> QuerySet[Session]:
    return recorder.sessions.filter(caller=None).order_by("-created")


def usable_model(workspace: Workspace, model_id: UUID | None) -> ChatModel:
    """Returns the model with this id if the workspace may use it, or with no id the demo script."""
    if not model_id:
        demo = workspace.chat_models.filter(api=SCRIPTED, is_example=True).first()
        return demo or add_demo_model(workspace)
    if not (model := usable_models(workspace).filter(id=model_id).first()):
        raise NotFound(f"There is no model {model_id}.", field="model")
    return model


@transaction.atomic
def create(workspace: Workspace, name: str, model_id: UUID | None, **fields: Any) -> Recorder:
    fields.setdefault("keep", None if workspace.is_host else limits.GUEST_SESSIONS_KEPT)
    return workspace.recorders.create(name=name, model=usable_model(workspace, model_id), **fields)


async def change(recorder: Recorder, **fields: object) -> None:
    """Saves these fields of a recorder and no others, so that a stale page changes nothing else."""
    if fields.get("keep"):
        fields["needs_pruning"] = True
    admission.forget(recorder)
    if not await in_writer(Recorder.objects.filter(id=recorder.id).update, **fields):
        raise NotFound("This recorder has been deleted.")
    for name, value in fields.items():
        setattr(recorder, name, value)
    relay.announce_change(recorder.id)


async def renew(recorder: Recorder) -> None:
    """Gives the recorder a new URL. The old one stops working."""
    await change(recorder, salt=new_salt())


async def delete(recorder: Recorder) -> None:
    """Deletes a recorder. Its sessions stay."""
    recorder_id = recorder.id
    admission.forget(recorder)
    await save_queues.flush(recorder_id)
    await in_pool(_delete, recorder)
    relay.announce_change(recorder_id)


@transaction.atomic
def _delete(recorder: Recorder) -> None:
    # In the order in which its sessions are saved, or the two could deadlock.
    lock(recorder.sessions.all(), Recorder.objects.filter(id=recorder.id))
    StoredSign.objects.filter(session__recorder=recorder).delete()
    recorder.delete()
