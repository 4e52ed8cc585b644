"""Templates cannot be type-checked, so a new kind of step that they do not know fails here."""

import re
from typing import get_args

import pytest
from django.template.loader import get_template

from tools_app.loop.steps import Step

KINDS = {kind.model_fields["kind"].default for kind in get_args(Step)}


def test_each_kind_has_an_explanation():
    source = get_template("inspector/explanation.html").template.source
    assert set(re.findall(r'step\.kind == "(\w+)"', source)) == KINDS


@pytest.mark.parametrize("kind", sorted(KINDS))
@pytest.mark.parametrize("folder", ["timeline/rows", "inspector/steps"])
def test_each_kind_has_its_row_and_its_details(folder, kind):
    assert get_template(f"{folder}/{kind}.html").template.source.strip()
