"""Which of a plan's set-ups and cases are the ones that it had before, when they come with no ids."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, TypeVar
from uuid import UUID, uuid4

from tools_app.trials.plans.parts import Part
from tools_app.trials.plans.plan import BasePlan, FixedPlan

P = TypeVar("P", bound=Part)
AnyPlan = TypeVar("AnyPlan", bound=BasePlan[Any])


def with_ids(plan: AnyPlan, like: AnyPlan | None = None) -> AnyPlan:
    return plan.model_copy(
        update={
            name: identified(getattr(plan, name), getattr(like, name, ())) for name in ("setups", "cases")
        }
    )


def paired(before: FixedPlan, after: FixedPlan) -> tuple[FixedPlan, FixedPlan]:
    """Returns two runs' plans with ids to compare their parts by. A run that was loaded from an old dump has none."""
    after = with_ids(after)
    return with_ids(before, like=after), after


def identified(parts: Sequence[P], earlier: Sequence[P] = ()) -> list[P]:
    """Gives each part an id of its own: the one that it came with, that of the earlier one it is like, or a new one."""
    ids = _ids_given(parts, earlier)
    unclaimed = {part.id: part for part in earlier if part.id and part.id not in ids.values()}
    waiting = {place: part for place, part in enumerate(parts) if not part.id}
    for closeness, traits in enumerate(parts[0].TRAITS if parts else ()):
        old: defaultdict[str, list[UUID]] = defaultdict(list)
        new: defaultdict[str, list[int]] = defaultdict(list)
        for key, part in unclaimed.items():
            old[part.likeness(traits)].append(key)
        for place, part in waiting.items():
            new[part.likeness(traits)].append(place)
        for likeness, places in new.items():
            # Where it is unclear which is which, no comparison is better than a wrong one.
            if likeness and (closeness == 0 or len(places) == len(old[likeness])):
                for place, key in zip(places, old[likeness], strict=False):
                    ids[place] = key
                    del waiting[place], unclaimed[key]
    return [part.model_copy(update={"id": ids.get(place) or uuid4()}) for place, part in enumerate(parts)]


def _ids_given(parts: Sequence[P], earlier: Sequence[P]) -> dict[int, UUID]:
    """Returns the ids that the parts came with, by their places.

    When a part was copied with its id, the one that is unchanged keeps it, or else the first.
    """
    before = {part.id: part for part in earlier}
    owners: dict[UUID, int] = {}
    for place, part in sorted(enumerate(parts), key=lambda each: each[1] != before.get(each[1].id)):
        if part.id:
            owners.setdefault(part.id, place)
    return {place: key for key, place in owners.items()}
