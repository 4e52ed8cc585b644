"""The models that a workspace can chat with, and their keys."""

import json
import os
import re
import uuid
from copy import copy
from typing import Any

from django.db import models
from django.urls import reverse

from tools_app import limits
from tools_app.apis import DIALECTS, SCRIPTED
from tools_app.apis.keys import server_variable
from tools_app.apis.manual import ManualProvider
from tools_app.apis.remote import RemoteProvider
from tools_app.apis.scripted import ScriptedProvider
from tools_app.apis.scripted.script import Script
from tools_app.executors.http import Http
from tools_app.executors.http_messages import HEADER_VALUE
from tools_app.executors.remote import check_header_name
from tools_app.loop.ports import Provider
from tools_app.loop.setup import MANUAL, Alias, ModelSpec
from tools_app.models import secrets
from tools_app.models.fields import ValueField
from tools_app.models.prepared import Prepared
from tools_app.models.workspace import Workspace
from tools_app.net.outbound import SECRET, check_url
from tools_app.refusal import Refusal, TooLarge

MAX_HEADERS = 20

_HEADER_SAFE = re.compile(r"[!-~]{0,4096}")


class ChatModel(models.Model):
    """A model to chat with: a script, or a server and the way to its key."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="chat_models")
    name = models.CharField(max_length=limits.NAME_CHARS)
    api = models.CharField(max_length=30)
    base_url = models.CharField(max_length=2000, blank=True)
    model = models.CharField(max_length=200, blank=True)
    sealed_key = models.TextField(blank=True)
    key_env = models.CharField(max_length=200, blank=True)
    # A JSON object: each secret header's name, and its value sealed.
    sealed_headers = models.TextField(blank=True)
    script: ValueField[Script] = ValueField(Script, default=Script)
    lesson = models.CharField(max_length=100, blank=True)
    is_example = models.BooleanField(default=False)
    created = models.DateTimeField(auto_now_add=True)

    # Set only on the copy that `under` returns.
    alias: Alias | None = None

    class Meta:
        ordering = ["created", "id"]

    def __str__(self) -> str:
        return self.name

    def save(self, **options: Any) -> None:
        if self._state.adding:
            self.workspace.check_storage(adding="chat_models")
        super().save(**options)

    def get_absolute_url(self) -> str:
        return reverse("model", args=[self.id])

    @property
    def is_scripted(self) -> bool:
        return self.api == SCRIPTED

    @property
    def api_label(self) -> str:
        return DIALECTS[self.api].label if self.api in DIALECTS else self.api.title()

    @property
    def spec(self) -> ModelSpec:
        script = self.script.model_dump(exclude_defaults=True) if self.is_scripted else None
        return ModelSpec(
            name=self.name, api=self.api, base_url=self.base_url, model=self.model, script=script
        )

    def under(self, alias: Alias | None, workspace_id: uuid.UUID) -> "ChatModel":
        """Returns a copy, never to be saved, that asks its server for the alias's model. A lent one stays as it is."""
        if not (alias and (alias.model_id, workspace_id) == (self.id, self.workspace_id)):
            return self
        if (
            self.api not in DIALECTS
            or alias.api not in DIALECTS
            or (alias.api, alias.model) == (self.api, self.model)
        ):
            return self
        renamed = copy(self)
        vars(renamed).update(alias=alias, api=alias.api, model=alias.model, name=alias.model)
        return renamed

    @property
    def key_variable(self) -> str:
        """The name of the environment variable that stands for its key in an exported file."""
        return self.key_env or (server_variable(self.base_url) if self.sealed_key else "")

    @property
    def shown_headers(self) -> dict[str, str]:
        """Its secret headers, with a placeholder for each value."""
        return dict.fromkeys(self._headers_at_rest, SECRET)

    @property
    def _headers_at_rest(self) -> dict[str, str]:
        headers: dict[str, str] = json.loads(self.sealed_headers or "{}")
        return headers

    def api_key(self) -> str:
        if not self.key_env:
            return secrets.unseal(self.sealed_key)
        key = os.environ.get(self.key_env, "").strip()
        if not key or not _HEADER_SAFE.fullmatch(key):
            raise Refusal(f"The environment has no usable key in {self.key_env}.", field="key_env")
        return key

    def server(self) -> RemoteProvider:
        if self.api not in DIALECTS:
            raise Refusal(f"{self.name} has no server.")
        headers = {name.lower(): secrets.unseal(value) for name, value in self._headers_at_rest.items()}
        return RemoteProvider(DIALECTS[self.api], self.api_key(), self.workspace.is_host, headers)

    def provider(self) -> Provider:
        if self.api == MANUAL:
            return ManualProvider()
        return ScriptedProvider() if self.is_scripted else self.server()

    def follow_script(self, script: Script) -> None:
        if len(script.model_dump_json()) > limits.SCRIPT_BYTES:
            raise TooLarge(f"The script is larger than the limit of {limits.SCRIPT_BYTES:,} bytes.")
        self.api, self.model, self.script = SCRIPTED, SCRIPTED, script
        self.base_url = self.sealed_key = self.key_env = self.sealed_headers = ""

    def make_manual(self) -> None:
        self.api = self.model = MANUAL
        self.base_url = self.sealed_key = self.key_env = self.sealed_headers = ""

    def point_at(
        self,
        api: str,
        base_url: str,
        api_key: str | None,
        key_env: str | None,
        headers: dict[str, str] | None,
    ) -> None:
        """Set the server. None keeps the saved key or headers, which never follow a change of URL."""
        if api not in DIALECTS:
            raise Refusal(f"The API must be one of: {', '.join([*DIALECTS, SCRIPTED, MANUAL])}.", field="api")
        base_url = _checked_base_url(base_url)
        has_moved = base_url != self.base_url
        sealed_headers = self._sealed(self.shown_headers if headers is None else headers, has_moved)
        if api_key is not None or key_env is not None:
            self._set_key((api_key or "").strip(), (key_env or "").strip())
        elif has_moved and self.key_env:
            message = f"The URL has changed, so name the variable {self.key_env} again, or give another key."
            raise Refusal(message, field="key_env")
        elif has_moved and self.sealed_key:
            raise Refusal("The URL has changed, so enter the key again.", field="api_key")
        self.api, self.base_url, self.sealed_headers = api, base_url, sealed_headers

    def _sealed(self, headers: dict[str, str], has_moved: bool) -> str:
        """Checks the secret headers, and returns them encrypted, as JSON.

        A placeholder keeps the value that is saved under that name.
        """
        if len(headers) > MAX_HEADERS:
            raise Refusal(f"A model has at most {MAX_HEADERS} secret headers.", field="headers")
        if len({name.lower() for name in headers}) < len(headers):
            raise Refusal("Two headers have the same name.", field="headers")
        saved = {name.lower(): value for name, value in self._headers_at_rest.items()}
        sealed = {}
        for name, value in headers.items():
            check_header_name(name, "headers")
            if not value.strip() or not HEADER_VALUE.fullmatch(value):
                message = (
                    f"The value of {name} is empty or too long, or holds a line break or an accented letter."
                )
                raise Refusal(message, field="headers")
            if value == SECRET and name.lower() not in saved:
                raise Refusal(f"No value is saved for {name}, so enter one.", field="headers")
            if value == SECRET and has_moved:
                raise Refusal(f"The URL has changed, so enter the value of {name} again.", field="headers")
            sealed[name] = saved[name.lower()] if value == SECRET else secrets.seal(value.strip())
        return json.dumps(sealed) if sealed else ""

    def _set_key(self, api_key: str, key_env: str) -> None:
        if api_key and key_env:
            raise Refusal("Give a key or the name of a variable, not both.", field="key_env")
        if not _HEADER_SAFE.fullmatch(api_key):
            raise Refusal("A key holds no spaces, line breaks or accented letters.", field="api_key")
        if key_env and not self.workspace.is_host:
            raise Refusal("Only the host can use the server's environment.", field="key_env")
        if key_env and not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,199}", key_env):
            raise Refusal("Give the variable's name in capitals, such as OPENAI_API_KEY.", field="key_env")
        self.sealed_key, self.key_env = secrets.seal(api_key), key_env


def _checked_base_url(typed: str) -> str:
    address, _, query = typed.strip().partition("?")
    base_url = address.rstrip("/") + (f"?{query}" if query else "")
    check_url(base_url, "base_url")
    if "#" in base_url:
        raise Refusal("A base URL has no part after a #.", field="base_url")
    if Http(kind="http", url=base_url).with_keys_out_of_the_url().headers:
        message = "The URL is shown and exported, so a key belongs in its own field or in a secret header."
        raise Refusal(message, field="base_url")
    return base_url


def usable_models(workspace: Workspace) -> models.QuerySet[ChatModel]:
    """A workspace's own models, and those that its room lends."""
    own = workspace.chat_models.all()
    if not workspace.room_id:
        return own
    return own | ChatModel.objects.filter(
        id__in=ChatModel.objects.filter(rooms=workspace.room_id).values("id")
    )


model_with_id = Prepared(lambda key: ChatModel.objects.filter(id=key).defer("created").order_by(), uuid.UUID)
