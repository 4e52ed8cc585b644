"""What passes in the server's own process must be what the worker would have passed."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.api import schema
from tools_app.schema import plain
from tools_app.schema.validation import ValidationResult, validate

SCALARS = st.sampled_from([None, True, 0, 1, 1.0, 2.5, -1, "", "a", "éé"])
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner)
)
RULES = {
    "type": st.sampled_from(["integer", "number", "string", "array", "object", ["string", "null"]]),
    "enum": st.lists(SCALARS, min_size=1, max_size=3),
    "required": st.just(["a"]),
    "additionalProperties": st.booleans(),
    "default": SCALARS,
    **dict.fromkeys(["minimum", "exclusiveMaximum", "maxLength", "minItems"], st.just(1)),
}
SCHEMAS = st.recursive(
    st.fixed_dictionaries({}, optional=RULES),
    lambda inner: st.fixed_dictionaries(
        {"properties": st.dictionaries(st.sampled_from("ab"), inner)}, optional={"items": inner, **RULES}
    ),
    max_leaves=4,
)


@given(SCHEMAS, VALUES)
async def test_it_agrees_with_the_worker(rules, value):
    # A comment changes no verdict, and is not among the plain keywords.
    of_worker = await validate(rules | {"$comment": ""}, value)

    here = plain.passed(rules, value)

    assert (here and ValidationResult(**here)) == (None if of_worker.problems else of_worker)


@pytest.mark.parametrize(
    ("rules", "value"),
    [
        (schema(a={"pattern": "^(a+)+$"}), {"a": "a"}),
        (schema(a={"$ref": "#"}), {}),
        (schema(a={"format": "date"}), {"a": "2030-02-30"}),
        (schema(a={"type": "array"}), {"a": [0] * plain.MOST_WORK}),
        (schema(a={"type": "nonsense"}), {"a": 1}),
    ],
)
def test_what_could_be_slow_or_is_broken_goes_to_the_worker(rules, value):
    assert plain.passed(rules, value) is None
