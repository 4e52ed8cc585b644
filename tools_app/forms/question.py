"""A question for a model, about some sessions."""

import uuid

from django import forms
from django.db.models import QuerySet
from django.http import QueryDict

from tools_app import limits
from tools_app.apis import DIALECTS
from tools_app.forms.base import Form, TextField, textarea
from tools_app.models import ChatModel, Workspace
from tools_app.models.chat_model import usable_models

OPEN_QUESTION = "What went wrong?"


def real_models(workspace: Workspace) -> QuerySet[ChatModel]:
    """The models that are offered as judges. A script has no opinion."""
    return usable_models(workspace).filter(api__in=DIALECTS)


class QuestionForm(Form):
    question = TextField(
        required=True,
        strip=True,
        max_length=limits.QUESTION_CHARS,
        widget=textarea(2),
        help_text="Or type your own, such as “Did it change a booking without asking?” Ask so that yes is the fault.",
    )
    model = forms.ModelChoiceField(
        ChatModel.objects.none(),
        empty_label=None,
        error_messages={"invalid_choice": "That model is no longer there. Choose another."},
    )
    # The list as it was when the forecast was made, since it may grow meanwhile.
    sessions = forms.CharField(widget=forms.HiddenInput)
    key = forms.UUIDField(widget=forms.HiddenInput)

    def __init__(self, data: QueryDict | None, workspace: Workspace, session_ids: list[uuid.UUID]) -> None:
        models = real_models(workspace)
        last_asked = workspace.questions.values_list("model", flat=True).first()
        initial = {
            "question": OPEN_QUESTION,
            "model": next((each for each in models if each.id == last_asked), models.first()),
            "sessions": " ".join(each.hex for each in session_ids),
            "key": uuid.uuid4(),
        }
        super().__init__(data, initial=initial)
        self.fields["model"].queryset = models  # type: ignore[attr-defined]
