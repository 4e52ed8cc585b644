"""The filters above the list of sessions."""

from django import forms
from django.utils.formats import date_format
from django.utils.timezone import localtime

from tools_app.findings.kinds import KINDS, title_of
from tools_app.forms.base import Form
from tools_app.models import Answer, Question, Session, Workspace
from tools_app.models.fields import one_line
from tools_app.review.indexing import OUTCOMES
from tools_app.review.search import ANSWER_FILTER, Search, values_of_facet
from tools_app.review.tallies import ANY_PROBLEM, NO_VERDICT

QUESTIONS_OFFERED = 20

_LEVELS = {
    "": "Any or none",
    ANY_PROBLEM: "Any problem or suspect",
    "problem": "Any problem",
    "suspect": "Any suspect",
}


class SearchForm(Form):
    q = forms.CharField(required=False, max_length=500)
    finding = forms.CharField(required=False, widget=forms.Select)
    verdict = forms.ChoiceField(
        required=False, choices=[("", "Any"), *Session.Verdict.choices, (NO_VERDICT, "None yet")]
    )
    tool = forms.CharField(required=False, widget=forms.Select)
    failed = forms.CharField(label="Failed call", required=False, widget=forms.Select)
    model = forms.CharField(required=False, widget=forms.Select)
    outcome = forms.ChoiceField(required=False, choices=[("", "Any"), *OUTCOMES.items()])
    tag = forms.CharField(required=False, widget=forms.Select)
    recorder = forms.UUIDField(required=False, widget=forms.Select)
    answer = forms.RegexField(
        ANSWER_FILTER, strip=True, label="A model’s opinion", required=False, widget=forms.Select
    )
    since = forms.DateField(label="Started from", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))

    @property
    def filters(self) -> list[forms.BoundField]:
        """The fields under Filters. Those for a recorder and a question are left out in a workspace which has none."""
        unused = [name for name in ("recorder", "answer") if len(self.fields[name].widget.choices) <= 1]
        return [field for field in self if field.name not in ("q", *unused)]

    @property
    def is_filtered(self) -> bool:
        return any(field.value() for field in self.filters)

    def offer_values_in(self, workspace: Workspace, most: int) -> None:
        for name in ("tool", "failed", "model", "tag"):
            values = dict.fromkeys(["", *values_of_facet(workspace, name, most), self[name].value() or ""])
            self.fields[name].widget.choices = [(value, value or "Any") for value in values]
        recorders = {"": "Any or none"} | {
            str(each.id): each.name for each in workspace.recorders.only("name")
        }
        recorders.setdefault(self["recorder"].value() or "", "A deleted recorder")
        self.fields["recorder"].widget.choices = list(recorders.items())
        answers = {"": "Any or none"} | {
            f"{question.id}:{value}": f"{value.label}: {_title_of_question(question)}"
            for question in workspace.questions.all()[:QUESTIONS_OFFERED]
            for value in Answer.GIVEN
        }
        answers.setdefault(self["answer"].value() or "", "An older or deleted question")
        self.fields["answer"].widget.choices = list(answers.items())
        codes = dict.fromkeys([*_LEVELS, *KINDS, self["finding"].value() or ""])
        self.fields["finding"].widget.choices = [(code, _title_of(code)) for code in codes]

    def search(self) -> Search:
        return Search(**self.checked_data())


def _title_of(finding: str) -> str:
    key, _, tool = finding.partition(":")
    title = _LEVELS.get(key) or title_of(key)
    return f"{title}: {tool}" if tool else title


def _title_of_question(question: Question) -> str:
    """With its time, since the same question is often put to the same model about another list."""
    asked = date_format(localtime(question.created), "j M, H:i:s")
    return f"{one_line(question.text, 60)} ({question.asked_of.name}, {asked})"
