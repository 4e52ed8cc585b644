import json
import pprint

import pytest
from hypothesis import given

from tests.support.strategies import json_values
from tools_app.formats import text
from tools_app.formats.text import yaml_values
from tools_app.refusal import Refusal

VALUE = {"name": "é", "on": True, "off": None, "sizes": [1, -2.5]}
JSON = json.dumps(VALUE, indent=2, ensure_ascii=False)


@pytest.mark.parametrize(
    "source",
    [
        JSON.encode("utf-8-sig"),
        JSON.replace("\n", "\r\n").encode("utf-16"),
        f"\n```json\n{JSON}\n```\n",
        JSON.replace("]", ",]") + ",",
        f"// ours\n{JSON}",
        repr(VALUE),
        f"    # ours\n    TOOL: dict[str, Any] = {VALUE!r}\n",
        f"import os\nSIZES = (1, -2.5)\nKEY = os.environ['K']\nTOOL = {VALUE!r}".replace(
            "[1, -2.5]", "SIZES"
        ),
        "---\nname: é\non: true\noff: ~\nsizes: [1, -2.5]\n",
        '{name: "é", on: true, off: null, sizes: [1, -2.5]}',
    ],
)
def test_the_ways_people_save_a_value_all_read_the_same(source):
    assert text.read(source) in (VALUE, [VALUE])


def test_json_lines_are_a_list():
    assert text.read('{"a": "x\u2028y"}\r\n\r\n{"a": 2}\r\n') == [{"a": "x\u2028y"}, {"a": 2}]


def test_yaml_keeps_as_text_what_only_looks_like_something_else():
    source = "base: &b {200: no}\nmore:\n  <<: *b\n  enum: [yes, 2024-01-01, 01234, 1:30, 1e3, '1']"

    assert text.read(source)["more"] == {
        "200": "no",
        "enum": ["yes", "2024-01-01", "01234", "1:30", 1000.0, "1"],
    }


def test_the_literal_arguments_of_a_request_in_code_are_its_body():
    source = "tools = [{'name': 'a'}]\nreply = client.create(model=pick(), tools=tools)\nprint(reply)"

    assert text.read(source) == {"tools": [{"name": "a"}]}


@pytest.mark.parametrize(
    ("source", "told"),
    [
        ('{"a":\n {"type" "object"}}', "line 2"),
        ('{"enum":\n ["a" "b"]}', "line 2"),
        ('{"a": 1}\n{"a": 1, "a": 2}', "line 2"),
        ('{"a": 1}\n{"a": NaN}', "line 2"),
        ("{'a':\n open('x').read()}", "line 2 holds code"),
        ("{'a':\n {1, 2}}", "line 2"),
        ("a: 1\na: 2", "twice at line 2"),
        ("a:\n\t- 1", "line 2"),
        ("a:\n  !!python/object/apply:os.getcwd []", "line 2"),
        ("{\n“a”: 1}", "curly quotes"),
        (b'{"a":\n "caf\xe9"}', "Line 2 is not UTF-8"),
        (" \n", "empty"),
        ("[" * 100_000, "nested"),
        ("a: " + "[" * 100_000, "nest"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
            "aliases expand",
        ),
        ("a = ['x']\n" + "a = [a, a]\n" * 60, "names expand"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_unreadable_file_is_refused_with_its_cause(source, told):
    with pytest.raises(Refusal, match=told):
        text.read(source)


@given(json_values)
def test_any_value_survives_each_notation(value):
    for write in (json.dumps, pprint.pformat, yaml_values.write):
        assert text.read(write({"it": value})) == {"it": value}
