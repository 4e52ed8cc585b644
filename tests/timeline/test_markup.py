import html
import json
import re

import pytest
from hypothesis import given

from tests.support.strategies import json_values
from tools_app.timeline.markup import json_html, markdown_html, signature_html


@given(json_values)
def test_highlighted_json_reads_back_as_the_same_value(value):
    text = html.unescape(re.sub("<[^>]+>", "", json_html(value, {"/0": "new", "/1": "bad"})))

    assert json.dumps(json.loads(text)) == json.dumps(value)


@pytest.mark.parametrize(
    ("text", "absent"),
    [
        ("<img src=x onerror=alert(1)>", "<img"),
        ("![leak](https://example.com/?secret)", "<img"),
        ("[click](javascript:alert(1))", "href"),
        ("|a|\n|:-:|\n|b|", "style="),
        ("# Heading", "<h1"),
    ],
)
def test_markdown_brings_no_html_images_scripts_or_styles(text, absent):
    assert absent not in markdown_html(text)


def test_markdown_is_rendered():
    assert markdown_html("**bold** `code`") == "<p><strong>bold</strong> <code>code</code></p>\n"


def test_a_long_call_is_shortened_but_keeps_its_faulty_argument():
    arguments = {f"field_{number}": "x" * 50 for number in range(20)} | {"admin": True}

    shown = signature_html("act", arguments, ["/admin"])

    assert len(shown) < 300
    assert shown.endswith('…, <mark class="bad">admin: true</mark>)')
