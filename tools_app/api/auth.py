from django.http import HttpRequest
from django.utils.crypto import constant_time_compare
from ninja.security import HttpBearer

from tools_app.models import Workspace
from tools_app.models.secrets import host_token
from tools_app.runtime.database import in_database


class ApiRequest(HttpRequest):
    auth: Workspace


class TokenAuth(HttpBearer):
    async def authenticate(self, request: HttpRequest, token: str) -> Workspace | None:
        return (
            await in_database(Workspace.objects.host) if constant_time_compare(token, host_token()) else None
        )
