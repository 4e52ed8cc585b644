"""Finds an API request's workspace by its bearer token."""

from django.http import HttpRequest
from ninja.security import HttpBearer

from tools_app.models import Workspace
from tools_app.runtime.access import visitors
from tools_app.runtime.database import in_writer


class ApiRequest(HttpRequest):
    auth: Workspace


class TokenAuth(HttpBearer):
    async def authenticate(self, request: HttpRequest, token: str) -> Workspace | None:
        if workspace := await in_writer(visitors.by_token, token):
            visitors.serve(workspace, request)
        return workspace
