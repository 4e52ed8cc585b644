"""The library's tools: their definitions, their secrets, and what they may reach."""

import hashlib
import uuid
from typing import Any

from django.db import models, transaction
from django.urls import reverse

from tools_app import limits
from tools_app.apis.dialect import without_none
from tools_app.executors import loading
from tools_app.executors.checks import has_external_effects, implementation_of
from tools_app.executors.remote import Remote
from tools_app.loop.ports import Access
from tools_app.loop.setup import OfferedTool, ToolSpec
from tools_app.models import secrets
from tools_app.models.fields import ValueField, one_line
from tools_app.models.revision import Wording
from tools_app.models.source import Source
from tools_app.models.workspace import Workspace
from tools_app.net.outbound import SECRET
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json, JsonObject, dumps, loads

DEFINED_IN_CODE = ("name", "description", "parameters", "strict", "implementation")
_LEADING_TO_A_TOOL = ("kind", "server", "url", "tool")


class Tool(models.Model):
    """An entry in the library. Names may repeat here, so that two versions of a tool can be compared."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="tools")
    spec: ValueField[ToolSpec] = ValueField(ToolSpec)
    # The values of the secret headers, for which the spec holds placeholders.
    sealed_headers = models.TextField(blank=True)
    # The host's tool that this is a guest's copy of. It uses that one's secrets and reach until it is changed.
    lender = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    # What it follows, and its name there. One that the source has dropped is kept, and offered to no model.
    source = models.ForeignKey(Source, models.CASCADE, null=True, related_name="tools")
    name_in_source = models.CharField(max_length=500, blank=True)
    is_gone = models.BooleanField(default=False)
    # A hash of each field as the source last gave it, by which a change there is told from an edit here.
    as_listed = models.JSONField(default=dict)
    # Of a tool that follows no source but calls one: which it was, since another project's may have the same name.
    source_key = models.CharField(max_length=1000, blank=True)
    lesson = models.CharField(max_length=100, blank=True)
    is_example = models.BooleanField(default=False)
    created = models.DateTimeField(auto_now_add=True)
    updated = models.DateTimeField(auto_now=True)

    # Copied from the spec, so that lists can be searched and shown without reading it.
    name = models.CharField(max_length=64, editable=False)
    summary = models.CharField(max_length=300, editable=False)
    kind = models.CharField(max_length=20, editable=False)
    effect = models.CharField(max_length=10, editable=False)

    class Meta:
        ordering = ["created", "id"]

    def __str__(self) -> str:
        return self.name

    @transaction.atomic
    def save(self, *, follows_marks: bool = True, **options: Any) -> None:
        """Saves the tool, keeps its former wording as a revision, and updates the workspace's sensitive marks.

        Whoever saves many at once can turn `follows_marks` off, and update the marks once, afterwards.
        """
        is_new, former_name = self._state.adding, self.name
        self.workspace.check_storage(adding="tools" if is_new else "")
        self.summarize()
        if not is_new:
            self._keep_revision()
        super().save(**options)
        if not is_new and self.name != former_name:
            self._rename_in_sessions(former_name)
        if follows_marks and (self.spec.sensitive or not is_new):
            for workspace in (self.workspace, *Workspace.objects.filter(tools__lender=self)):
                workspace.follow_marks_of({str(self.id): self.spec}, former_name)

    def get_absolute_url(self) -> str:
        return reverse("tool", args=[self.id])

    @property
    def has_external_effects(self) -> bool:
        return has_external_effects(self.spec)

    @property
    def is_lent(self) -> bool:
        return self.lender_id is not None

    @property
    def is_defined_in_code(self) -> bool:
        """Whether it follows a project's Python code, so that only its policy can be edited here."""
        return self.source_id is not None and self.kind == "project"

    @property
    def differs_from_its_source(self) -> bool:
        """Whether its description or its parameters have been edited here."""
        fields = self.as_listed.keys() & {"description", "parameters"}
        return not self.is_gone and any(
            digest_of(getattr(self.spec, name)) != self.as_listed[name] for name in fields
        )

    @property
    def is_bound_to_its_name(self) -> bool:
        """Whether it can run only under its own name, because its code defines a function of that name."""
        return self.kind == "python"

    @property
    def _started_key(self) -> str:
        """The key of the one source from the command line that it may call. Empty if any of the right name will do."""
        if self.source:
            return self.source.key if self.source.is_named_at_start else ""
        return self.source_key

    def label_in(self, workspace: Workspace) -> str:
        """Its name, and its number if other tools have that name too. A list's rows share their workspace's count."""
        number = workspace.namesakes.get(self.id)
        return f"{self.name} #{number}" if number else self.name

    def summarize(self) -> "Tool":
        self.name, self.effect, self.kind = self.spec.name, self.spec.effect, self.spec.implementation["kind"]
        self.summary = one_line(self.spec.description, 300)
        return self

    def offered(self) -> OfferedTool:
        return OfferedTool(**dict(self.spec), id=str(self.id))

    def duplicate(self) -> "Tool":
        """Saves a copy. The copy of a source's tool calls the same code, but keeps a definition of its own."""
        spec = self.spec.model_copy(update={"implementation": unversioned(self.spec.implementation)})
        return self.workspace.tools.create(
            spec=spec, sealed_headers=self.sealed_headers, source_key=self._started_key
        )

    def define(self, spec: ToolSpec) -> None:
        """Takes on a checked spec, and encrypts its secret headers.

        A placeholder keeps the saved value, for its server only.
        """
        if self.is_lent:
            if spec == self.spec:
                return
            self.lender = None
        if self.source_id:
            spec = self._within_its_source(spec)
        remote, sealed, headers = implementation_of(spec), {}, {}
        if not self.source_key or remote.started_source != implementation_of(self.spec).started_source:
            name = remote.started_source
            self.source_key = loading.key_of_running(name) if name and self.workspace.is_host else ""
        if isinstance(remote, Remote) and (remote := remote.with_keys_out_of_the_url()).headers:
            kept = self.access_for(spec).secrets if SECRET in remote.headers.values() else {}
            for name, value in remote.headers.items():
                headers[name] = SECRET if remote.is_secret(name) else value
                if value != SECRET and remote.is_secret(name):
                    sealed[name.lower()] = value.strip()
                elif name.lower() in kept and value == SECRET:
                    sealed[name.lower()] = kept[name.lower()]
                elif value == SECRET and self.sealed_headers:
                    message = f"Enter the value of {name} again: a secret stays with its own server and name."
                    raise Refusal(message, field="implementation.headers")
            spec = spec.model_copy(
                update={
                    "implementation": spec.implementation
                    | without_none(url=remote.url or None, headers=headers)
                }
            )
        self.spec, self.sealed_headers = spec, secrets.seal(dumps(sealed) if sealed else "")

    def access_for(self, version: ToolSpec) -> Access:
        """What a version of this tool may use. Secrets go only to the server that they were entered for."""
        if self.is_lent:
            return self._lent_access(version)
        is_host = self.workspace.is_host
        is_its_server = self.sealed_headers and _origin(version) == _origin(self.spec)
        headers = loads(secrets.unseal(self.sealed_headers)) if is_its_server else {}
        if (
            (key := self._started_key)
            and key not in loading.loaders
            and implementation_of(version).started_source
        ):
            raise Refusal(
                f"its source is not running: the playground was started without {key.partition(':')[2]}"
            )
        return Access(headers, is_host, is_host, source_key=self.source.key if self.source else key)

    def _rename_in_sessions(self, former_name: str) -> None:
        """Keeps the breakpoints and forced tool choices of the sessions that offer it, which go by its name."""
        quoted = dumps(former_name)
        naming_it = models.Q(pauses__contains=quoted) | models.Q(settings__contains=quoted)
        for session in self.sessions.filter(naming_it).only("pauses", "settings"):
            session.rename_tool(former_name, self.name)

    def _keep_revision(self) -> None:
        saved = Tool.objects.filter(id=self.id).values_list("spec", flat=True).first()
        # Compared as text, because the order of a schema's keys matters to a model.
        if saved and dumps((wording := Wording.of(saved)).parts) != dumps(Wording.of(self.spec).parts):
            self.revisions.create(wording=wording)
            oldest = self.revisions.values_list("id", flat=True)[limits.REVISIONS_PER_TOOL :]
            self.revisions.filter(id__in=list(oldest)).delete()

    def _within_its_source(self, spec: ToolSpec) -> ToolSpec:
        saved = self.spec
        if self.is_defined_in_code:
            # One that was read before the last save of its code can still be sent back.
            new, old = (
                dict(each) | {"implementation": unversioned(each.implementation)} for each in (spec, saved)
            )
            for field in DEFINED_IN_CODE:
                if new[field] != old[field]:
                    raise Refusal(
                        f"The {field} of {saved.name} comes from {self.source}, and is different there now. "
                        "Change it in the code, or duplicate the tool to try another.",
                        field=field,
                    )
            return spec.model_copy(
                update={"parameters": saved.parameters, "implementation": saved.implementation}
            )
        if any(spec.implementation.get(key) != saved.implementation.get(key) for key in _LEADING_TO_A_TOOL):
            self.source, self.name_in_source, self.is_gone, self.as_listed = None, "", False, {}
            return spec
        version = without_none(version=saved.implementation.get("version"))
        return spec.model_copy(update={"implementation": spec.implementation | version})

    def _lent_access(self, version: ToolSpec) -> Access:
        """Returns what a guest's copy of a room's tool may use.

        It is asked of the room's own tool at each call, so that the host can change a secret or take it back.
        """
        lender = self.lender
        if (
            not lender
            or (version.implementation, version.parameters)
            != (self.spec.implementation, self.spec.parameters)
            or _origin(version) != _origin(lender.spec)
            or not lender.rooms.filter(guests=self.workspace_id).exists()
        ):
            return Access()
        return Access(lender.access_for(version).secrets, may_reach_private=True)


def _origin(tool: ToolSpec) -> tuple[str, str] | None:
    implementation = implementation_of(tool)
    return implementation.origin if isinstance(implementation, Remote) else None


def unversioned(implementation: JsonObject) -> JsonObject:
    return {key: part for key, part in implementation.items() if key not in ("version", "place")}


def digest_of(value: Json) -> str:
    return hashlib.sha256(dumps(value).encode()).hexdigest()[:12]
