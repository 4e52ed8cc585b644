from django import forms
from django.db.models import Q
from django.http import QueryDict

from tools_app import limits
from tools_app.forms.base import Form
from tools_app.forms.editor import Editor
from tools_app.library.sessions import default_tools
from tools_app.loop.setup import MANUAL
from tools_app.models import Room, Workspace
from tools_app.refusal import Conflict, Refusal
from tools_app.runtime import budgets
from tools_app.workshops import guests, rooms
from tools_app.workshops.lessons import catalogue


def _budget(name: str, label: str) -> forms.IntegerField:
    least, most = Room.BUDGETS[name]
    return forms.IntegerField(label=label, min_value=least, max_value=most)


class RoomForm(Editor):
    name = forms.CharField(max_length=limits.NAME_CHARS)
    requests_per_guest = _budget("requests_per_guest", "Requests for each guest")
    tokens_per_guest = _budget("tokens_per_guest", "Tokens for each guest")
    requests_per_room = _budget("requests_per_room", "Requests for the room")
    tokens_per_room = _budget("tokens_per_room", "Tokens for the room")
    output_tokens = _budget("output_tokens", "Output tokens in one reply")

    def __init__(self, data: QueryDict | None, room: Room) -> None:
        self.room, host, is_new = room, room.workspace, room._state.adding
        initial = {name: getattr(room, name) for name in ("name", "lessons", *Room.BUDGETS)}
        initial["tools"] = default_tools(host) if is_new else list(room.tools.all())
        initial["models"] = [] if is_new else list(room.lent_models.all())
        super().__init__(data, None if is_new else initial, initial=initial)
        self.library = host.tools.filter(lesson="").order_by("name", "created")
        lendable = host.chat_models.exclude(Q(api=MANUAL) | Q(is_example=True)).filter(lesson="")
        self.has_models = lendable.exists()
        boxes = forms.CheckboxSelectMultiple
        self.fields["tools"] = forms.ModelMultipleChoiceField(self.library, required=False)
        self.fields["models"] = forms.ModelMultipleChoiceField(
            lendable, required=False, widget=boxes, label="Models to lend"
        )
        titles = [(slug, lesson.title) for slug, lesson in catalogue().items()]
        titles += [
            (slug, f"{slug} (its file is missing or cannot be read)")
            for slug in room.lessons
            if slug not in dict(titles)
        ]
        self.fields["lessons"] = forms.MultipleChoiceField(choices=titles, required=False, widget=boxes)

    @property
    def selected(self) -> set[str]:
        return set(map(str, self["tools"].value() or []))

    @property
    def warning(self) -> str:
        """A warning about the budgets as they are typed, if they need one."""
        self.is_valid()
        values = {**self.initial, **getattr(self, "cleaned_data", {})}
        room = Room(**{name: values[name] for name in Room.BUDGETS})
        return budgets.warning(room, values["tools"]) if values["models"] else ""

    def save(self) -> bool:
        if not self.is_valid():
            return False
        for name in ("name", "lessons", *Room.BUDGETS):
            setattr(self.room, name, self.cleaned_data[name])
        try:
            rooms.save(self.room, self.cleaned_data["tools"], self.cleaned_data["models"])
        except Refusal as refusal:
            self.add_error(None, refusal.message)
        return not self.errors


class JoinForm(Form):
    is_name_taken = False

    code = forms.CharField(
        label="Room code",
        max_length=40,
        widget=forms.TextInput({"autocapitalize": "characters", "autocomplete": "off"}),
    )
    name = forms.CharField(label="Your name", max_length=guests.NAME_CHARS, required=False)
    personal_code = forms.CharField(
        max_length=40,
        required=False,
        help_text="It is under Settings on your other device, and the host can tell you.",
        widget=forms.TextInput(
            {"autocapitalize": "characters", "autocomplete": "off", "spellcheck": "false"}
        ),
    )
    # The name that they have been told is taken.
    taken_name = forms.CharField(required=False)
    attempt = forms.CharField(required=False, min_length=32, max_length=100, widget=forms.HiddenInput)

    def enter(self, address: str) -> tuple[Workspace, str] | None:
        """Lets a guest in, new or returning. Returns their workspace and token, or None if the form has an error."""
        if not self.is_valid():
            return None
        typed = self.cleaned_data
        try:
            may_share_name = typed["taken_name"] == typed["name"]
            return guests.enter(
                typed["code"],
                address,
                typed["name"],
                typed["personal_code"],
                typed["attempt"],
                may_share_name,
            )
        except Refusal as refusal:
            self.is_name_taken = isinstance(refusal, Conflict)
            self.add_error(refusal.field or None, refusal.message)
            return None
