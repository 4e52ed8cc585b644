"""What a person types when they take the part of the model or of a tool."""

from tools_app.forms.base import Form, JsonOrTextField, TextField
from tools_app.forms.calls import read_calls
from tools_app.loop.conversation import ProposedCall


class ManualReplyForm(Form):
    text = TextField()
    calls = TextField()

    def clean_calls(self) -> list[ProposedCall]:
        return read_calls(self.cleaned_data["calls"])


class ResultForm(Form):
    result = JsonOrTextField()
