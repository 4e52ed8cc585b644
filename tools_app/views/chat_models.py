"""Models: list, add, edit, test, delete."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from tools_app.apis import SCRIPTED
from tools_app.apis.presets import PRESETS, Preset
from tools_app.apis.probe import diagnose, probe
from tools_app.apis.scripted.script import Script
from tools_app.forms.script import ScriptForm
from tools_app.forms.server import ServerForm
from tools_app.loop.ports import TurnFailure
from tools_app.loop.setup import MANUAL
from tools_app.middleware import PageRequest
from tools_app.models import ChatModel
from tools_app.models.chat_model import usable_models
from tools_app.runtime.database import in_writer
from tools_app.trials import planning
from tools_app.views.common import after_saving, back_to, current_session, go_to, onward, row_to_edit

NEW_SCRIPT = Script(delay_ms=350)


@require_safe
def index(request: PageRequest) -> HttpResponse:
    context = {"models": usable_models(request.workspace).filter(lesson=""), "presets": PRESETS}
    return render(
        request, "models/index.html", context | {"in_trials": planning.used_by_trials(request.workspace)}
    )


def edit(request: PageRequest, model_id: UUID | None = None) -> HttpResponse:
    model, preset = _model_and_preset(request, model_id)
    if model.api == MANUAL:
        return redirect("models")
    if model.is_scripted:
        return _edit_script(request, model)
    form = ServerForm(request.POST or None, model, preset)
    form.warn_if_deleted()
    if form.is_valid():
        model.save()
        return _after_saving(request, model)
    context = {"form": form, "model": model, "is_new": model._state.adding}
    return render(
        request,
        "models/server_form.html" if "HX-Request" in request.headers else "models/server.html",
        context,
    )


@require_POST
async def list_available(request: PageRequest, model_id: UUID | None = None) -> HttpResponse:
    model = await in_writer(_as_typed, request, model_id, needs_model=False)
    try:
        context = {"names": await model.server().list_models(model.base_url), "chosen": model.model}
    except TurnFailure as failure:
        return render(request, "models/diagnosis.html", {"diagnosis": diagnose(failure)})
    return render(request, "models/available.html", context)


@require_POST
async def try_out(request: PageRequest, model_id: UUID | None = None) -> HttpResponse:
    model = await in_writer(_as_typed, request, model_id, needs_model=True)
    return render(request, "models/diagnosis.html", {"diagnosis": await probe(model.server(), model.spec)})


@require_POST
def use_manual(request: PageRequest) -> HttpResponse:
    models = request.workspace.chat_models
    model = models.filter(api=MANUAL).first() or models.create(api=MANUAL, model=MANUAL, name="You, by hand")
    return _after_saving(request, model)


@require_POST
def delete(request: PageRequest, model_id: UUID) -> HttpResponse:
    model = get_object_or_404(request.workspace.chat_models, id=model_id)
    model.delete()
    messages.success(request, f"Deleted {model.name}.")
    return go_to(request, onward(request, reverse("models")))


def _edit_script(request: PageRequest, model: ChatModel) -> HttpResponse:
    form = ScriptForm(request.POST or None, model)
    form.warn_if_deleted()
    if form.is_bound and form.save():
        return _after_saving(request, model)
    context = {"form": form, "model": model, "is_new": model._state.adding}
    return render(request, "models/script.html", context, status=422 if form.is_bound else 200)


def _after_saving(request: PageRequest, model: ChatModel) -> HttpResponse:
    if request.GET.get("for") == "recorder":
        return go_to(request, reverse("recorders", query={"model": model.id}))
    if request.POST.get("then") == "use":
        session = current_session(request)
        session.model = model
        session.save(update_fields=["model"])
        return back_to(request, session)
    return after_saving(request, model.name, reverse("models"))


def _model_and_preset(request: PageRequest, model_id: UUID | None) -> tuple[ChatModel, Preset]:
    if model := model_id and row_to_edit(request, request.workspace.chat_models.all(), model_id):
        return model, next(
            (each for each in PRESETS.values() if each.base_url == model.base_url), PRESETS["other"]
        )
    preset = PRESETS.get(request.GET.get("preset", ""), PRESETS["other"])
    if request.GET.get("preset") == SCRIPTED or "delay_ms" in request.POST:
        return ChatModel(workspace=request.workspace, api=SCRIPTED, script=NEW_SCRIPT), preset
    return ChatModel(workspace=request.workspace, api=preset.api, base_url=preset.base_url), preset


def _as_typed(request: PageRequest, model_id: UUID | None, needs_model: bool) -> ChatModel:
    form = ServerForm(request.POST, *_model_and_preset(request, model_id), needs_model=needs_model)
    form.checked_data()
    return form.instance
