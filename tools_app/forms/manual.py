"""What a person types when they take the part of the model or of a tool."""

import re

from tools_app.forms.base import Form, TextField, ValueField
from tools_app.loop.ports import ProposedCall

# Arguments may be laid out over several lines; a line that starts with a name starts another call.
_CALL_START = re.compile(r"^(?=[A-Za-z_])", re.MULTILINE)


class ReplyForm(Form):
    text = TextField()
    calls = TextField()

    def clean_calls(self) -> list[ProposedCall]:
        texts = filter(None, map(str.strip, _CALL_START.split(self.cleaned_data["calls"].strip())))
        parts = (re.split(r"\s+|(?=\{)|$", text, maxsplit=1) for text in texts)
        return [ProposedCall(name=name, arguments=arguments or "{}") for name, arguments in parts]


class ResultForm(Form):
    result = ValueField()
