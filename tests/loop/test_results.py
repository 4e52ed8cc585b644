import json
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from tests.support.strategies import json_values
from tools_app.loop import results

caps = st.integers(64, 400)


def call_with_cap(cap):
    return SimpleNamespace(id="call", edit=None, tool_in_force=SimpleNamespace(max_result_bytes=cap))


@given(json_values | st.text(min_size=60), caps)
def test_a_result_is_whole_or_is_json_that_says_it_was_cut(value, cap):
    result = results.success(call_with_cap(cap), value)

    assert len(result.content.encode()) <= cap
    if result.original_bytes:
        assert result.original_bytes > cap
        assert json.loads(result.content)["truncated"] is True
    else:
        assert (result.content if isinstance(value, str) else json.loads(result.content)) == value


@given(st.text(max_size=600), caps)
def test_an_error_fits_the_cap_too(message, cap):
    content = results.failure(call_with_cap(cap), "invalid_arguments", message).content

    assert len(content.encode()) <= cap
    assert message.startswith(json.loads(content)["message"].removesuffix("…"))


def test_a_cut_keeps_whole_records_and_the_small_fields_after_them():
    value = {"rows": [{"id": number, "name": "x" * 20} for number in range(100)], "next_page": 2}

    partial = json.loads(results.success(call_with_cap(200), value).content)["partial"]

    assert partial == {"rows": value["rows"][:3], "next_page": 2}
