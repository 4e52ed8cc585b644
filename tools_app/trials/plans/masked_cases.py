"""A case with sensitive values: shown masked in its editor, and saved with the real ones."""

from functools import partial

from tools_app.loop.masking import Mask
from tools_app.loop.playback import Recorded
from tools_app.loop.unmasking import restored
from tools_app.loop.values import MASK, parse
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json, dumps
from tools_app.trials.plans.cases import CONTEXT_FIELDS, Case
from tools_app.trials.plans.checks import AnyCheck

# The fields of a check that can hold a value.
VALUE_FIELDS = ("arguments", "text", "pattern", "question")


def masked(case: Case) -> Case:
    if not case.sensitive:
        return case
    mask = case.mask
    case = case.with_calls(partial(_masked_call, mask=mask))
    shown: dict[str, object] = {
        "message": mask.text(case.message),
        "earlier": list(map(mask.text, case.earlier)),
        "checks": [_masked(check, mask) for check in case.checks],
        # A picture or an exact body cannot be masked.
        "picture_data": {},
        "request": "",
    }
    for name in ("history", "so_far"):
        shown[name] = [said.model_copy(update={"text": mask.text(said.text)}) for said in getattr(case, name)]
    return case.model_copy(update=shown)


def unmasked(edited: Case, original: Case) -> Case:
    """Returns an edited case with the real values back in place of the masks.

    An editor does not show a case's context, which stays as it was but for the results that it shares.
    """
    typed, real = (
        each.model_dump(mode="json", exclude={"id", "sensitive", *CONTEXT_FIELDS})
        for each in (edited, original)
    )
    context = {name: getattr(original, name) for name in CONTEXT_FIELDS}
    case = parse(Case, (restored(typed, real, original.mask) if original.sensitive else typed) | context)
    case = case.model_copy(update={"recorded": original.recorded}).with_recorded(case.recorded)
    if original.sensitive and _masks_in(case) > _masks_in(original):
        raise Refusal(f"It is not clear which value a {MASK} stands for. Type the value over it.")
    return case.model_copy(update={"sensitive": original.sensitive})


def _masked(check: AnyCheck, mask: Mask) -> AnyCheck:
    fields = {name: mask.value(_blanked(value, mask)) for name, value in check if name in VALUE_FIELDS}
    return check.model_copy(update=fields)


def _masked_call(call: Recorded, mask: Mask) -> Recorded:
    shown = {"arguments": mask.value(_blanked(call.arguments, mask)), "result": mask.text(call.result)}
    return call.model_copy(update=shown | {"tool": mask.text(call.tool)})


def _blanked(value: Json, mask: Mask) -> Json:
    """Masks each string or number in JSON that is a sensitive value. A whole value is known however short it is."""
    if isinstance(value, dict):
        return {key: _blanked(child, mask) for key, child in value.items()}
    if isinstance(value, list):
        return [_blanked(item, mask) for item in value]
    return MASK if value and (value if isinstance(value, str) else dumps(value)) in mask.values else value


def _masks_in(case: Case) -> int:
    return dumps(case.model_dump(mode="json", exclude={"sensitive", *CONTEXT_FIELDS})).count(MASK)
