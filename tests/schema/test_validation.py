import pytest
from jsonschema import Draft201909Validator, Draft202012Validator

from tests.support.api import schema
from tools_app.schema.meta_schemas import meta_schema_of
from tools_app.schema.validation import check_schema, validate

DRAFT_4, DRAFT_7 = (f"http://json-schema.org/draft-0{number}/schema#" for number in (4, 7))
FIVE_DIGITS = {"type": "string", "pattern": r"^\d{5}$"}
GRID = {"type": "array", "items": {"type": "array", "items": {"type": "integer", "minimum": 0}}}


@pytest.mark.parametrize(
    ("field", "value", "path", "message"),
    [
        ({"type": "integer"}, 12.5, "/x", "x must be an integer, not a number"),
        ({"type": "integer"}, True, "/x", "x must be an integer, not a boolean"),
        ({"enum": ["a", None]}, "b", "/x", 'x must be one of: "a", null'),
        (FIVE_DIGITS, "10042\n", "/x", r"x must match the pattern ^\d{5}$"),
        (FIVE_DIGITS, "١٢٣٤٥", "/x", r"x must match the pattern ^\d{5}$"),
        (GRID, [[1], [-2]], "/x/1/0", "x[1][0] must be at least 0"),
        ({"format": "date"}, "2030-02-30", "/x", "x must be a valid date"),
        ({"format": "date-time"}, "tomorrow", "/x", "x must be a valid date-time"),
        ({"format": "uri"}, "no scheme", "/x", "x must be a valid uri"),
        ({"multipleOf": 0.01}, 19.999, "/x", "x must be a multiple of 0.01"),
        (
            {"anyOf": [{"type": "string"}, {"type": "null"}]},
            5,
            "/x",
            "x must be a string or null, not an integer",
        ),
        ({"anyOf": [schema("a/b"), {"type": "null"}]}, {}, "/x/a~1b", "x.a/b is required"),
        (
            {"patternProperties": {r"^\d$": {}}, "additionalProperties": False},
            {"٣": 1},
            "/x/٣",
            "x.٣ is not allowed",
        ),
        (
            {"oneOf": [{"minimum": 1}, {"maximum": 9}]},
            5,
            "/x",
            "x fits more than one of the allowed forms, and must fit exactly one",
        ),
        (
            {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
            {},
            "/x",
            "x fits none of the allowed forms: a is required; or b is required",
        ),
    ],
)
async def test_a_fault_is_placed_and_put_plainly(field, value, path, message):
    verdict = await validate(schema(x=field), {"x": value})

    assert [(problem.path, problem.message) for problem in verdict.problems] == [(path, message)]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ({"multipleOf": 0.01}, 19.99),
        ({"pattern": r"^\p{L}+$"}, "Ørsted"),
        ({"pattern": r"^a\-b\_$"}, "a-b_"),
        ({"format": "unheard-of"}, ""),
    ],
)
async def test_what_the_standard_allows_passes(field, value):
    assert await check_schema(schema(x=field)) == []
    assert (await validate(schema(x=field), {"x": value})).problems == []


async def test_the_declared_draft_decides():
    tuple_schema = {"$schema": DRAFT_7, **schema(x={"items": [FIVE_DIGITS]})}
    exclusive = {"$schema": DRAFT_4, "properties": {"x": {"minimum": 0, "exclusiveMinimum": True}}}

    assert await check_schema(tuple_schema) == await check_schema(exclusive) == []
    assert (await validate(tuple_schema, {"x": ["10042\n"]})).problems[0].path == "/x/0"
    assert (await validate(exclusive, {"x": 0})).problems[0].message == "x must be greater than 0"


async def test_defaults_are_filled_in_at_every_depth_and_whole_floats_become_integers():
    line = schema(count={"type": "integer"}, gift={"default": False}, note={"default": None})
    lines = {"anyOf": [{"type": "array", "items": {"$ref": "#/$defs/Line"}}, {"type": "null"}]}
    parameters = schema(lines=lines, absent=line, page={"default": 0}) | {"$defs": {"Line": line}}

    verdict = await validate(parameters, {"lines": [{"count": 2.0}]})

    assert repr(verdict.value) == repr({"lines": [{"count": 2, "gift": False, "note": None}], "page": 0})


async def test_a_slow_pattern_is_cut_off_and_the_next_call_is_served():
    slow = schema(x={"pattern": "^(a+)+$"})

    assert "cut off" in (await validate(slow, {"x": "a" * 50 + "!"})).problems[0].message
    assert (await validate(slow, {"x": "aaa"})).problems == []


async def test_a_ref_is_never_fetched(service, tmp_path):
    (tmp_path / "any.json").write_text("{}")
    for ref in (f"{service.url}/any.json", (tmp_path / "any.json").as_uri(), "#/$defs/Missing"):
        assert "points at no part" in (await check_schema(schema(x={"$ref": ref})))[0].message
        assert "points at no part" in (await validate(schema(x={"$ref": ref}), {"x": 1})).problems[0].message
    assert service.asked == []


@pytest.mark.parametrize(
    ("broken", "told"),
    [
        (schema(x={"type": "str"}), "properties.x.type"),
        (schema(x={"pattern": "("}), "properties.x.pattern must be a valid regex"),
        ({"required": "x"}, "required must be an array"),
        ({"$schema": "https://example.com/mine"}, "must name draft"),
    ],
)
async def test_a_broken_schema_is_named(broken, told):
    assert told in (await check_schema(broken))[0].message


async def test_a_schema_that_only_refers_to_itself_refuses_the_call():
    assert "without end" in (await validate({"$ref": "#"}, {})).problems[0].message


async def test_a_plain_schema_near_the_size_limit_is_checked_and_used():
    fields = {f"f{number}": {"type": "string", "maxLength": number} for number in range(5500)}

    assert await check_schema(schema(**fields)) == []
    assert "properties.last.type" in (await check_schema(schema(**fields, last={"type": "str"})))[0].message
    assert (await validate(schema(**fields), dict.fromkeys(fields, ""))).problems == []


async def test_slow_work_without_a_pattern_is_not_blamed_on_one():
    verdict = await validate(schema(x={"uniqueItems": True}), {"x": [{"n": n} for n in range(20_000)]})

    assert "cut off" in verdict.problems[0].message
    assert "pattern" not in verdict.problems[0].message


@pytest.mark.parametrize("dialect", [Draft201909Validator, Draft202012Validator])
@pytest.mark.parametrize(
    "value", [5, -1, "x", True, [], ["x"], [{"type": 5}], {}, {"a": 5}, {"a": {"type": 5}}]
)
def test_the_merged_meta_schema_judges_every_keyword_as_the_standard_one_does(dialect, value):
    merged, standard = Draft202012Validator(meta_schema_of(dialect)), dialect(dialect.META_SCHEMA)
    samples = [{"items": {keyword: value}} for keyword in {*dialect.VALIDATORS, *merged.schema["properties"]}]

    assert list(map(merged.is_valid, samples)) == list(map(standard.is_valid, samples))
