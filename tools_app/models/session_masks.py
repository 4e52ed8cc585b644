"""The values that a session hides because other sessions hold them, and finding all again when the marks change.

A fork inherits its parent's. A family of linked sessions, such as an agent and its sub-agents, all hide what any of
them does: one often has in prose what another has in a marked argument or a settings file.
"""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING
from uuid import UUID

from django.db.models import Q

from tools_app.loop.marks import Marks
from tools_app.loop.masking import Mask

if TYPE_CHECKING:
    from tools_app.models import Session, Workspace

Masks = dict["Session", Mask]


def renewed(session: "Session") -> Masks:
    """New masks for a session, its ancestors and their families, where the stored one was made under earlier marks."""
    workspace, stale = session.workspace, list["Session"]()
    ancestor: Session | None = session
    while ancestor and _is_stale(ancestor, workspace.marks):
        stale.append(ancestor)
        ancestor = ancestor.parent
    masks: Masks = {}
    for each in reversed(stale):
        may_be_linked = each.origin in (each.Origin.IMPORT, each.Origin.RECORDING)
        family = [each, *(_linked_to(each, workspace) if may_be_linked else ())]
        masks |= _shared_in(family, workspace.marks, masks)
    return masks


def share(workspace: "Workspace", ids: Collection[UUID]) -> set[UUID]:
    """Stores in the families of these sessions what any member hides. Returns the members whose masks changed."""
    linked = workspace.sessions.filter(Q(caller__isnull=False) | Q(sub_runs__isnull=False), id__in=ids)
    seen, changed = set[UUID](), set[UUID]()
    for session in linked.distinct().order_by():
        if session.id not in seen:
            family = [session, *_linked_to(session, workspace)]
            seen |= {each.id for each in family}
            for member, mask in _shared_in(family, workspace.marks, {}).items():
                if mask.values != member.mask.values:
                    member.store_mask(mask)
                    changed.add(member.id)
    return changed


def _is_stale(session: "Session", marks: Marks) -> bool:
    return bool(session.last_seq) and session.mask.marks_version < marks.version


def _linked_to(session: "Session", workspace: "Workspace") -> Iterator["Session"]:
    seen, latest = {session.id}, [session]
    while latest:
        near = Q(caller__in=latest) | Q(id__in={each.caller_id for each in latest})
        latest = [each for each in workspace.sessions.filter(near).order_by() if each.id not in seen]
        seen |= {each.id for each in latest}
        yield from latest


def _shared_in(family: list["Session"], marks: Marks, known: Masks) -> Masks:
    # These are found again if they are still sensitive. Any other came from a session that has been deleted.
    at_hand = {value for each in family for value in set(each.mask.values) - set(each.mask.inherited)}
    own: Masks = {}
    for each in family:
        own[each] = each.mask
        if not _is_stale(each, marks):
            continue
        if not (parent := each.parent):
            inherited = [value for value in each.mask.inherited if value not in at_hand]
        elif parent in known or not _is_stale(parent, marks):
            inherited = known.get(parent, parent.mask).values
        else:
            continue  # It is renewed after its parent, when it is read itself.
        own[each] = Mask(values=inherited, inherited=inherited).under(marks).widened(each.log())
    common = Mask.union(own.values())
    return {each: mask.inheriting(common) for each, mask in own.items()}
