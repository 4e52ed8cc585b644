"""The routes for a workspace's models."""

from uuid import UUID

from ninja import Query, Router, Status
from pydantic import BaseModel, Field

from tools_app.api.auth import ApiRequest
from tools_app.api.common import Name, OptionalPaging, PageOut, Paging, find, listing, page_of
from tools_app.apis import DIALECTS, SCRIPTED
from tools_app.apis.probe import ProbeResult, probe
from tools_app.apis.scripted.script import Script
from tools_app.loop.ports import TurnFailure
from tools_app.loop.setup import MANUAL
from tools_app.loop.values import LINE
from tools_app.models import ChatModel, Workspace
from tools_app.models.chat_model import usable_models
from tools_app.refusal import Refusal
from tools_app.runtime.database import in_writer

router = Router()


class ModelIn(BaseModel):
    name: Name
    api: str
    base_url: str | None = Field(default=None, max_length=2000)
    model: str = Field(default="", max_length=200, pattern=LINE)
    api_key: str | None = None
    key_env: str | None = None
    headers: dict[str, str] | None = Field(
        default=None, description="Secret headers. Left out, they are kept; the value `[secret]` keeps one."
    )
    script: Script | None = None


class ModelOut(BaseModel):
    id: UUID
    name: str
    api: str
    base_url: str
    model: str
    is_lent: bool
    has_key: bool
    key_env: str | None
    headers: dict[str, str] = {}
    script: Script | None


@router.get("", response=PageOut[ModelOut])
async def list_models(request: ApiRequest, paging: Query[Paging]) -> object:
    return await page_of(usable_models(request.auth), paging, lambda model: _present(model, request.auth))


@router.post("", response={201: ModelOut})
async def create_model(request: ApiRequest, body: ModelIn) -> object:
    return Status(201, await in_writer(_save, ChatModel(workspace=request.auth), body))


@router.get("/{uuid:model_id}", response=ModelOut)
async def get_model(request: ApiRequest, model_id: UUID) -> ModelOut:
    return _present(await find(usable_models(request.auth), model_id), request.auth)


@router.put("/{uuid:model_id}", response=ModelOut)
async def replace_model(request: ApiRequest, model_id: UUID, body: ModelIn) -> ModelOut:
    return await in_writer(_save, await find(request.auth.chat_models, model_id), body)


@router.delete("/{uuid:model_id}", response={204: None})
async def delete_model(request: ApiRequest, model_id: UUID) -> object:
    await in_writer((await find(request.auth.chat_models, model_id)).delete)
    return Status(204, None)


@router.post("/{uuid:model_id}/test", response=ProbeResult)
async def test_model(request: ApiRequest, model_id: UUID) -> ProbeResult:
    model = await find(request.auth.chat_models, model_id)
    return await probe(model.server(), model.spec)


@router.get("/{uuid:model_id}/available", response=PageOut[str])
async def available_models(request: ApiRequest, model_id: UUID, paging: Query[OptionalPaging]) -> object:
    """Lists the names of the models that this model's server has."""
    model = await find(request.auth.chat_models, model_id)
    try:
        names = await model.server().list_models(model.base_url)
    except TurnFailure as failure:
        raise Refusal(failure.message) from None
    return listing(paging, names)


def _save(model: ChatModel, body: ModelIn) -> ModelOut:
    model.name = body.name
    if body.api == SCRIPTED:
        model.follow_script(body.script or model.script)
    elif body.api == MANUAL:
        model.make_manual()
    else:
        vendor_url = DIALECTS[body.api].default_base_url if body.api in DIALECTS else ""
        model.point_at(body.api, body.base_url or vendor_url, body.api_key, body.key_env, body.headers)
        if not body.model.strip():
            raise Refusal("model: Name the model that the server should use.")
        model.model = body.model.strip()
    model.save()
    return _present(model, model.workspace)


def _present(model: ChatModel, viewer: Workspace) -> ModelOut:
    is_lent = model.workspace_id != viewer.id
    return ModelOut(
        id=model.id,
        name=model.name,
        api=model.api,
        base_url=model.base_url,
        model=model.model,
        has_key=bool(model.sealed_key),
        key_env=None if is_lent else model.key_env or None,
        headers={} if is_lent else model.shown_headers,
        is_lent=is_lent,
        script=model.script if model.is_scripted else None,
    )
