"""The JSON API. `docs/api.md` describes it, and `/api/openapi.json` is generated from it."""

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import path, re_path
from django.utils.decorators import async_only_middleware
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.parser import Parser

from tools_app.api import (
    chat_models,
    many_sessions,
    questions,
    recorders,
    review,
    rooms,
    sessions,
    sources,
    tools,
    trials,
    workspace,
)
from tools_app.api.auth import TokenAuth
from tools_app.loop.values import refusal_for
from tools_app.middleware import AsyncView
from tools_app.refusal import NotFound, Refusal
from tools_app.schema import strict_json
from tools_app.schema.strict_json import BadJson, JsonObject


class StrictParser(Parser):
    """Reads a request's body as strict JSON, which must be an object."""

    def parse_body(self, request: HttpRequest) -> JsonObject:
        body = strict_json.loads(request.body)
        if not isinstance(body, dict):
            raise BadJson("it is not an object")
        return body


# The interactive docs page is off because it loads its scripts from another site.
api = NinjaAPI(title="Tool Playground", version="1", auth=TokenAuth(), parser=StrictParser(), docs_url=None)
api.add_router("tools", tools.router, tags=["tools"])
api.add_router("sources", sources.router, tags=["tools"])
api.add_router("models", chat_models.router, tags=["models"])
api.add_router("sessions", sessions.router, tags=["sessions"])
api.add_router("recorders", recorders.router, tags=["recorders"])
api.add_router("trials", trials.router, tags=["trials"])
api.add_router("questions", questions.router, tags=["review"])
api.add_router("rooms", rooms.router, tags=["rooms"])
api.add_router("", workspace.router, tags=["workspace"])
api.add_router("", many_sessions.router, tags=["review"])
api.add_router("", review.router, tags=["review"])


def _answer(request: HttpRequest, status: int, code: str, message: str) -> HttpResponse:
    return api.create_response(request, {"error": code, "message": message}, status=status)


@api.exception_handler(Refusal)
def refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    return _answer(request, refusal.status, refusal.code, refusal.message)


@api.exception_handler(Http404)
def not_found(request: HttpRequest, error: Http404 | None = None) -> HttpResponse:
    return refused(request, NotFound("Nothing in this workspace has that address."))


@api.exception_handler(AuthenticationError)
def unauthorized(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
    return _answer(
        request, 401, "unauthorized", "Send the token from the Settings page as `Authorization: Bearer`."
    )


@api.exception_handler(ValidationError)
def invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    first = error.errors[0]
    source, *place = first["loc"]
    if source == "path":
        return not_found(request)
    # In a body, the place starts with the name of the view's own parameter.
    return refused(request, refusal_for(first, place[1:] if source == "body" else place))


@api.exception_handler(HttpError)
def unreadable(request: HttpRequest, error: HttpError) -> HttpResponse:
    return _answer(request, error.status_code, "invalid_json", f"The body cannot be read: {error.__cause__}.")


async def no_such_route(request: HttpRequest) -> HttpResponse:
    return not_found(request)


@async_only_middleware
def wrong_method_as_json(get_response: AsyncView) -> AsyncView:
    """Turns a 405 into one of our JSON errors.

    Ninja answers it itself, in plain text and with no exception to handle.
    """

    async def middleware(request: HttpRequest) -> HttpResponse:
        response = await get_response(request)
        if response.status_code == 405:
            allowed = response["Allow"]
            response = _answer(request, 405, "method_not_allowed", f"This address takes {allowed}.")
            response["Allow"] = allowed
        return response

    return middleware


urlpatterns = [
    path("", api.urls),
    re_path("", no_such_route),
]
