"""The bytes of pictures. A workspace holds each once, however many steps and sessions show it.

They are stored apart from the steps, and a stored wire body holds a mark in their place, since every later request
repeats them, as does every fork.
"""

from collections.abc import Collection, Iterable, Sequence
from uuid import UUID

from django.db import models, transaction

from tools_app.loop.pictures import Picture
from tools_app.loop.steps import Step, pictures_in, with_picture_data
from tools_app.models.session_base import SessionBase
from tools_app.models.workspace import Workspace

FORGOTTEN_AT_A_TIME = 100


class StoredPicture(models.Model):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="pictures", db_index=False)
    # The id by which steps name it.
    digest = models.CharField(max_length=64)
    sessions = models.ManyToManyField("tools_app.Session", related_name="pictures")
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "digest"], name="picture_stored_once")]

    def __str__(self) -> str:
        return self.digest


@transaction.atomic(savepoint=False)
def keep(session_id: UUID, pictures: Collection[Picture]) -> None:
    """Stores the pictures that the workspace lacks, and links them to the session.

    One that comes without its bytes is shown if the workspace has it already.
    """
    workspace = Workspace.objects.only("id").get(sessions=session_id)
    # Locked, so that none is forgotten just as it is needed again.
    held = workspace.pictures.filter(digest__in={each.id for each in pictures}).select_for_update()
    known = set(held.values_list("digest", flat=True))
    new = {each.id: each.data for each in pictures if each.data and each.id not in known}
    rows = (StoredPicture(workspace=workspace, digest=key, data=data) for key, data in new.items())
    StoredPicture.objects.bulk_create(rows, batch_size=1, ignore_conflicts=True)
    link = StoredPicture.sessions.through
    links = [link(session_id=session_id, storedpicture_id=key) for key in held.values_list("id", flat=True)]
    link.objects.bulk_create(links, ignore_conflicts=True)


def share(pictures: Collection[Picture], holder: SessionBase, other: SessionBase) -> None:
    """Lets another session show the pictures. Their bytes are copied only into another workspace."""
    is_apart = holder.workspace_id != other.workspace_id
    data = data_of(holder.id, (each.id for each in pictures)) if is_apart else {}
    if pictures:
        keep(other.id, [each.with_data(data) for each in pictures])


def data_of(session_id: UUID, ids: Iterable[str]) -> dict[str, bytes]:
    if not (wanted := set(ids) - {""}):
        return {}
    rows = StoredPicture.objects.filter(sessions=session_id, digest__in=wanted)
    return {key: bytes(data) for key, data in rows.values_list("digest", "data")}


def with_data(session_id: UUID, steps: Sequence[Step], wanted: Iterable[Picture] | None = None) -> list[Step]:
    """The steps with the bytes of their pictures, or of those that are `wanted`."""
    data = data_of(session_id, (each.id for each in (pictures_in(steps) if wanted is None else wanted)))
    return [with_picture_data(step, data) for step in steps] if data else list(steps)


def forget_unused() -> None:
    """Deletes some of the pictures whose sessions have all been deleted."""
    unused = StoredPicture.objects.filter(sessions=None).only("id")
    if ids := list(unused.values_list("id", flat=True)[:FORGOTTEN_AT_A_TIME]):
        with transaction.atomic():
            list(StoredPicture.objects.filter(id__in=ids).select_for_update().values("id"))
            unused.filter(id__in=ids).delete()
