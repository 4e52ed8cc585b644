"""A case with sensitive values: shown masked in its editor, and saved with the real ones."""

from tools_app.analysis.checks import AnyCheck, Calls
from tools_app.analysis.plans import Case
from tools_app.loop.marks import MASK
from tools_app.loop.masking import Mask
from tools_app.loop.unmasking import restored
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import dumps

# The fields of a check that can hold a value.
VALUE_FIELDS = ("arguments", "text", "pattern")


def masked(case: Case) -> Case:
    mask = case.mask
    texts = {"message": mask.text(case.message), "earlier": list(map(mask.text, case.earlier))}
    return case.model_copy(update=texts | {"checks": [_masked(check, mask) for check in case.checks]})


def unmasked(edited: Case, original: Case) -> Case:
    """Messages and checks may have been added or removed, so each is matched by how it was shown."""
    mask, shown = original.mask, masked(original)
    real_texts = dict(zip(shown.earlier, original.earlier, strict=True))
    same_places = edited.earlier if len(edited.earlier) != len(original.earlier) else original.earlier
    unused = list(zip(shown.checks, original.checks, strict=True))
    fields = {
        "message": restored(edited.message, original.message, mask),
        "earlier": [
            restored(text, before if before != text else real_texts.get(text, text), mask)
            for text, before in zip(edited.earlier, same_places, strict=True)
        ],
        "checks": [_unmasked(check, unused, mask) for check in edited.checks],
    }
    case = edited.model_copy(update=fields)
    if original.sensitive and _masks_in(case) > _masks_in(original):
        raise Refusal(f"It is not clear which value a {MASK} stands for. Type the value over it.")
    return case.model_copy(update={"sensitive": original.sensitive})


def _masked(check: AnyCheck, mask: Mask) -> AnyCheck:
    return check.model_copy(update={name: mask.value(value) for name, value in check if name in VALUE_FIELDS})


def _unmasked(check: AnyCheck, unused: list[tuple[AnyCheck, AnyCheck]], mask: Mask) -> AnyCheck:
    alike = [
        (shown, real)
        for shown, real in unused
        if shown.kind == check.kind
        and (not isinstance(check, Calls) or check.tool == getattr(shown, "tool", None))
    ]
    if not alike:
        return check
    pair = next((each for each in alike if each[0] == check), alike[0])
    unused.remove(pair)
    fields = {
        name: restored(value, getattr(pair[1], name), mask) for name, value in check if name in VALUE_FIELDS
    }
    return check.model_copy(update=fields)


def _masks_in(case: Case) -> int:
    return dumps(case.model_dump(mode="json", exclude={"sensitive"})).count(MASK)
