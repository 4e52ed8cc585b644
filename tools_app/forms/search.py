"""The filters above the list of sessions."""

from django import forms

from tools_app.forms.base import Form
from tools_app.runtime.indexing import OUTCOMES
from tools_app.runtime.search import Search


class SearchForm(Form):
    q = forms.CharField(required=False, max_length=500)
    tool = forms.CharField(required=False, widget=forms.TextInput({"list": "tool-names"}))
    model = forms.CharField(required=False, widget=forms.TextInput({"list": "model-names"}))
    outcome = forms.ChoiceField(required=False, choices=[("", "Any"), *OUTCOMES.items()])
    tag = forms.CharField(required=False)
    since = forms.DateField(label="Started from", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))

    @property
    def filters(self) -> list[forms.BoundField]:
        return [field for field in self if field.name != "q"]

    @property
    def is_filtered(self) -> bool:
        return any(field.value() for field in self.filters)

    def search(self) -> Search:
        return Search(**self.checked_data())
