"""Sessions to import: a paste, or any number of files."""

from typing import Any

from django import forms

from tools_app.forms.base import SourceForm
from tools_app.refusal import Refusal
from tools_app.transfer.importer import Upload


class _FilesInput(forms.FileInput):
    allow_multiple_selected = True


class _FilesField(forms.FileField):
    widget = _FilesInput

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        return [forms.FileField.clean(self, each, initial) for each in data or ()]


class SessionImportForm(SourceForm):
    file = _FilesField(label="Or choose files", required=False, allow_empty_file=True)
    tag = forms.CharField(
        label="Tag them", required=False, max_length=40, help_text="To find this batch again."
    )

    def uploads(self) -> list[Upload]:
        data = self.checked_data()
        if data["file"] and data["text"].strip():
            raise Refusal("There is both a paste and a file. Clear one of them.")
        # With one file, its name would only lengthen every message.
        named = [Upload(each.name * (len(data["file"]) > 1), each.read()) for each in data["file"]]
        return named or [Upload("", data["text"])]
