import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tools_app.timeline.differences import difference_html

WORDS = st.lists(st.sampled_from(["a", "cat", "<b>", "&", ". ", " ", "猫"]), max_size=30).map("".join)


def without(tag, shown):
    return html.unescape(re.sub("</?(ins|del|span[^>]*)>", "", re.sub(f"<{tag}>.*?</{tag}>", "", shown)))


@given(WORDS, WORDS)
def test_both_texts_can_be_read_off_it_and_stay_text(before, after):
    shown = difference_html(before, after)

    assert (without("ins", shown), without("del", shown), "<b>" in shown) == (before, after, False)


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        ("Get an order.", "Get an order in cents.", "Get an order<ins> in cents</ins>."),
        ("Say one thing here.", "Say two words here.", "Say <del>one thing</del><ins>two words</ins> here."),
        ('{"a":1,"b":2}', '{"a":1,"b":3}', "<del>2</del><ins>3</ins>"),
        ('{"a":1}', '{"a": 1}', "<ins> </ins>"),
        ("a\r\nb", "a\nb", "<del>␍↵\n</del><ins>↵\n</ins>"),
        ("今日は晴れ", "今日は雨", "今日は<del>晴れ</del><ins>雨</ins>"),
        (
            "Fetches whatever records exist.",
            "Look an order up by its id.",
            "<del>Fetches whatever records exist.</del>",
        ),
        (None, 0.2, "<del>(not set)</del><ins>0.2</ins>"),
    ],
)
def test_only_what_changed_is_marked(before, after, shown):
    assert shown in difference_html(before, after)


def test_changes_far_apart_in_a_long_prompt_are_each_shown_with_a_little_around_them():
    before = " ".join(f"Rule {number} is to be kind." for number in range(1500))
    after = before.replace("Rule 3 is", "Rule 3 was").replace(
        "Rule 1400 is to be kind", "Rule 1400 is to be brief"
    )

    shown = difference_html(before, after)

    assert re.findall("<ins>(.*?)</ins>", shown) == ["was", "brief"]
    assert (len(shown) < 1000, "characters the same" in shown) == (True, True)


def test_two_huge_texts_with_nothing_in_common_are_cut_and_say_so():
    shown = difference_html("a, " * 300_000, "b. " * 300_000)

    assert (len(shown) < 50_000, "more characters" in shown) == (True, True)
