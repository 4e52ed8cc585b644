"""A recorder as a workspace file holds it. Its URL is a secret, so an imported one gets a new one."""

from collections.abc import Mapping, Sequence
from typing import Literal, Self

from pydantic import Field, NonNegativeInt

from tools_app import limits
from tools_app.formats.model_file import FileModel
from tools_app.library import adding
from tools_app.loop.masking import Mask
from tools_app.loop.setup import MANUAL
from tools_app.loop.values import LINE, Value
from tools_app.models import ChatModel, Recorder, Session, Workspace
from tools_app.models.fields import one_line
from tools_app.recording import recorders, retention
from tools_app.runtime.database import in_chunks
from tools_app.transfer.dates import Date


class SavedRecorder(Value):
    name: str = Field(min_length=1, max_length=limits.NAME_CHARS, pattern=LINE)
    created: Date
    # A place among the file's models, or a person. Null if its model was lent or has been deleted.
    model: NonNegativeInt | Literal["manual"] | None = None
    # Only a limit that a host has chosen. A guest's is the room's, and must delete nothing at home.
    keep: int | None = Field(default=None, ge=1, le=limits.MOST_SESSIONS_KEPT)
    # Places among the file's sessions.
    sessions: list[NonNegativeInt] = []

    @classmethod
    def of(cls, recorder: Recorder, models: list[ChatModel], sessions: Sequence[Session], mask: Mask) -> Self:
        model, is_manual = recorder.model, recorder.model and recorder.model.api == MANUAL
        return cls(
            name=one_line(mask.text(recorder.name), limits.NAME_CHARS) or recorders.DEFAULT_NAME,
            created=recorder.created,
            model="manual" if is_manual else models.index(model) if model in models else None,
            keep=recorder.keep if recorder.workspace.is_host else None,
            sessions=[at for at, each in enumerate(sessions) if each.recorder_id == recorder.id],
        )

    def add_to(
        self, workspace: Workspace, models: list[ChatModel], new_sessions: Mapping[int, Session]
    ) -> str:
        """Adds the recorder unless the workspace has it, and gives it those of its sessions that are new here.

        Returns a sentence if its limit had to be raised so that none of them is deleted.
        """
        known = workspace.recorders.filter(created=self.created).first()
        # A guest's recorder must have a limit.
        keep = self.keep or (None if workspace.is_host else limits.GUEST_SESSIONS_KEPT)
        recorder = known or workspace.recorders.create(
            name=self.name, model=self._model(workspace, models), keep=keep
        )
        if not known:
            workspace.recorders.filter(id=recorder.id).update(created=self.created)
        own = (new_sessions[at].id for at in self.sessions if at in new_sessions)
        for batch in in_chunks(own):
            Session.objects.filter(id__in=batch).update(recorder=recorder, origin=Session.Origin.RECORDING)
        # A session that was spared for being shared is so no longer.
        if known or not keep or not retention.surplus(recorder, keep):
            return ""
        keep = retention.deletable(recorder.sessions.all()).count()
        workspace.recorders.filter(id=recorder.id).update(keep=keep)
        return (
            f"The recorder “{self.name}” now keeps {keep:,} sessions, so that none of the file’s is deleted."
        )

    def _model(self, workspace: Workspace, models: list[ChatModel]) -> ChatModel | None:
        if self.model == "manual":
            return adding.model_for(workspace, FileModel(api=MANUAL, model=MANUAL))
        return None if self.model is None else models[self.model]
