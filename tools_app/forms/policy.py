"""The editor of a tool that a project defines. Only what the playground adds to it can be changed."""

from collections.abc import Iterator

from django.http import QueryDict

from tools_app.forms.editor import version_of
from tools_app.forms.tool import ToolForm
from tools_app.models import Tool
from tools_app.models.tool import DEFINED_IN_CODE
from tools_app.schema.editor.advice import Advice
from tools_app.schema.strict_json import dumps


class PolicyForm(ToolForm):
    page = "tools/edit_policy.html"

    def __init__(self, data: QueryDict | None, tool: Tool) -> None:
        spec = tool.spec
        if data:
            data = data.copy()
            data.update({"name": spec.name, "kind": "project", "parameters-schema": dumps(spec.parameters)})
        super().__init__(data, tool)
        # A save of the code is no reason to hold back the policy.
        self.version = version_of(spec.model_dump(exclude=set(DEFINED_IN_CODE)))

    def clean(self) -> None:
        super().clean()
        self.cleaned_data |= {"description": self.tool.spec.description, "strict": self.tool.spec.strict}

    def _losses(self) -> Iterator[Advice]:
        return iter(())
