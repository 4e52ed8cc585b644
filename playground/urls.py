"""The root routes: the API, and the pages."""

from django.urls import include, path

urlpatterns = [
    path("api/", include("tools_app.api")),
    path("", include("tools_app.urls")),
]

handler400 = "tools_app.views.errors.bad_request"
