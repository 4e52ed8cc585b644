"""Downloading a file that holds tools or scripts. If those hold sensitive values, the person is first shown where."""

from collections.abc import Iterable

from django.http import HttpResponse
from django.shortcuts import render

from tools_app.middleware import PageRequest
from tools_app.models import ChatModel, Tool
from tools_app.transfer.library_mask import LibraryMask

# The field of the two buttons that answer the question.
CHOICE = "as_written"


def chosen_mask(request: PageRequest) -> LibraryMask:
    return LibraryMask(request.workspace, as_written=(request.POST or request.GET).get(CHOICE) == "true")


def question_about(
    request: PageRequest, mask: LibraryMask, tools: Iterable[Tool], models: Iterable[ChatModel] = ()
) -> HttpResponse | None:
    """The page that lists the sensitive values' places and asks whether to mask them. None if nothing need be asked."""
    given = request.POST or request.GET
    if CHOICE in given or not (places := mask.places(tools, models)):
        return None
    fields = [(name, value) for name, values in given.lists() for value in values]
    return render(request, "download.html", {"places": places, "fields": fields})
