"""Templates cannot be type-checked, so a new kind of step that they do not know fails here."""

import re
from typing import get_args

import pytest
from django.template.loader import get_template

from tools_app.loop.steps import Step

KINDS = {kind.model_fields["kind"].default for kind in get_args(Step)}


@pytest.mark.parametrize("name", ["timeline/row.html", "inspector/explanation.html"])
def test_each_kind_has_a_branch(name):
    assert set(re.findall(r'step\.kind == "(\w+)"', get_template(name).template.source)) == KINDS


@pytest.mark.parametrize("kind", sorted(KINDS))
def test_each_kind_has_its_details(kind):
    assert get_template(f"inspector/steps/{kind}.html").template.source.strip()
