import pytest

from tools_app.schema.strict_json import BadJson, loads


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('{"a": 1,\n "b" 2}', "at line 2, column 6"),
        ("[Infinity]", "Infinity is not a JSON value"),
        ("[1e999]", "too large"),
        ("1" * 5000, "too many digits"),
        ('{"a": {"b": 1, "b": 2}}', '"b" appears twice'),
        ('{"\\ud800": 1}', "surrogate"),
        ("[" * 70 + "]" * 70, "nested more than 64"),
        ("[" * 100_000, "nested more than 64"),
        (b'"\xff"', "not UTF-8"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_json_does_not_allow_is_refused_by_name(text, told):
    with pytest.raises(BadJson, match=told):
        loads(text)


def test_order_digits_and_surrogate_pairs_survive():
    value = loads('{"z": 9007199254740993, "10": "\\ud83d\\ude00", "2": 0}')

    assert list(value.items()) == [("z", 9007199254740993), ("10", "😀"), ("2", 0)]
