"""The answer to a request that Django refuses before any view of ours sees it."""

from django.core.exceptions import TooManyFieldsSent, TooManyFilesSent
from django.http import HttpRequest, HttpResponse
from django.views import defaults

from tools_app import limits
from tools_app.middleware import shown
from tools_app.refusal import TooLarge

_REASONS: dict[type[Exception], str] = {
    TooManyFilesSent: f"One import takes up to {limits.FILES_PER_IMPORT:,} files, so none of these was read. "
    "Import them in several goes.",
    TooManyFieldsSent: f"A form can send up to {limits.FORM_FIELDS:,} fields, so nothing was changed.",
}


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if reason := _REASONS.get(type(exception)):
        return shown(request, TooLarge(reason))
    return defaults.bad_request(request, exception)
