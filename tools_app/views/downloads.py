"""Downloading a file that holds tools or scripts. The person is first shown what it would mask or leave out."""

from collections.abc import Iterable, Sequence

from django.http import HttpResponse
from django.shortcuts import render

from tools_app.middleware import PageRequest
from tools_app.models import ChatModel, Tool, Trial
from tools_app.transfer.library_mask import LibraryMask

# The field of the two buttons that answer the question.
CHOICE = "as_written"


def chosen_mask(request: PageRequest) -> LibraryMask:
    return LibraryMask(request.workspace, as_written=(request.POST or request.GET).get(CHOICE) == "true")


def question_about(
    request: PageRequest,
    mask: LibraryMask,
    tools: Iterable[Tool],
    models: Iterable[ChatModel] = (),
    incomplete: Sequence[Trial] = (),
) -> HttpResponse | None:
    """The page that says what a file would mask or leave out. None if there is nothing, or that has been answered."""
    given = request.POST or request.GET
    if CHOICE in given or not ((places := mask.places(tools, models)) or incomplete):
        return None
    fields = [(name, value) for name, values in given.lists() for value in values]
    return render(request, "download.html", {"places": places, "incomplete": incomplete, "fields": fields})
