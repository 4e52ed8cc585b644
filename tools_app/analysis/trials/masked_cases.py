"""A case with sensitive values: shown masked in its editor, and saved with the real ones."""

from tools_app.analysis.trials.checks import AnyCheck
from tools_app.analysis.trials.plans import Case
from tools_app.loop.marks import MASK
from tools_app.loop.masking import Mask
from tools_app.loop.unmasking import restored
from tools_app.loop.values import parse
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json, dumps

# The fields of a check that can hold a value.
VALUE_FIELDS = ("arguments", "text", "pattern")


def masked(case: Case) -> Case:
    mask = case.mask
    texts = {"message": mask.text(case.message), "earlier": list(map(mask.text, case.earlier))}
    return case.model_copy(update=texts | {"checks": [_masked(check, mask) for check in case.checks]})


def unmasked(edited: Case, original: Case) -> Case:
    typed, real = (each.model_dump(mode="json", exclude={"id", "sensitive"}) for each in (edited, original))
    case = parse(Case, restored(typed, real, original.mask)) if original.sensitive else edited
    if original.sensitive and _masks_in(case) > _masks_in(original):
        raise Refusal(f"It is not clear which value a {MASK} stands for. Type the value over it.")
    return case.model_copy(update={"sensitive": original.sensitive})


def _masked(check: AnyCheck, mask: Mask) -> AnyCheck:
    fields = {name: mask.value(_blanked(value, mask)) for name, value in check if name in VALUE_FIELDS}
    return check.model_copy(update=fields)


def _blanked(value: Json, mask: Mask) -> Json:
    """A whole value is known however short it is."""
    if isinstance(value, dict):
        return {key: _blanked(child, mask) for key, child in value.items()}
    if isinstance(value, list):
        return [_blanked(item, mask) for item in value]
    return MASK if value and (value if isinstance(value, str) else dumps(value)) in mask.values else value


def _masks_in(case: Case) -> int:
    return dumps(case.model_dump(mode="json", exclude={"sensitive"})).count(MASK)
