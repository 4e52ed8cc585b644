from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from tools_app.middleware import PageRequest
from tools_app.models.secrets import host_token


@require_safe
def health(request: HttpRequest) -> HttpResponse:
    return HttpResponse("ok", content_type="text/plain")


@require_safe
@never_cache
def show_settings(request: PageRequest) -> HttpResponse:
    return render(request, "settings.html", {"token": host_token(), "home": settings.PLAYGROUND_HOME})
