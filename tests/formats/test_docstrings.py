"""No line of a docstring is lost, or given to a parameter that it is not about."""

import time

import pytest

from tools_app.formats.tools import docstrings

WARNING = "Never call it twice."


@pytest.mark.parametrize(
    ("entries", "kept"),
    [
        ("Args:\n    to (str, optional): Whom\n        to pay.", ""),
        ("Args:\n    to: Whom\n    to pay.\n    ctx: Ours.\n    **more: Ignored.", ""),
        ("Parameters:\n- `to`: Whom to pay.", ""),
        ("Args:\n    Note: in euros.\n    to:\n        Whom to pay.", "Note: in euros.\n\n"),
        (
            "Args:\n    to: Whom to pay.\n\nReturns:\n    id: The receipt.",
            "Returns:\n    id: The receipt.\n\n",
        ),
        (":param str to: Whom\n    to pay.\n:type to: str", ""),
        (":param to: Whom to pay.\n:returns: The receipt.\n:rtype: str", "Returns: The receipt.\n\n"),
        (":param to: Whom to pay.\n:raises KeyError: Unknown.", "Raises KeyError: Unknown.\n\n"),
        ("Parameters\n----------\nto, cc : str\n    Whom to pay.", ""),
        ("Parameters\n---\nto\n    Whom to pay.\n\nReturns\n-------\nstr", "Returns\n-------\nstr\n\n"),
    ],
)
def test_text_after_a_section_is_in_the_description(entries, kept):
    description, described = docstrings.read(f"Pays.\n\n{entries}\n\n{WARNING}", {"to"})

    assert (description, described["to"]) == (f"Pays.\n\n{kept}{WARNING}", "Whom to pay.")


@pytest.mark.parametrize(
    "entries", ["Args:\n    to: Whom.\n", "Args:\n    to: Whom.\n    ", ":param to: Whom.\n"]
)
def test_a_sentence_right_below_an_entry_is_not_part_of_it(entries):
    assert docstrings.read(f"Pays.\n\n{entries}{WARNING}", {"to"}) == (f"Pays.\n\n{WARNING}", {"to": "Whom."})


def test_a_line_of_brackets_is_read_quickly():
    started = time.process_time()

    docstrings.read("Args:\n    " + "(" * 5000 + ": x", set())

    assert time.process_time() - started < 1
