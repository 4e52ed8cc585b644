"""The filters and tags of lessons and rooms."""

from typing import Any

from django import template
from django.conf import settings

from tools_app.workshops import guests, lessons

register = template.Library()

register.filter("personal_code", guests.personal_code)


@register.inclusion_tag("lessons/authoring.html", takes_context=True)
def authoring(context: template.Context, slug: str = "") -> dict[str, Any]:
    """For a host who has lessons of their own: the place for the files' mistakes, which also follows each save."""
    is_author = settings.PLAYGROUND_LESSONS and context["request"].workspace.is_host
    return {"slug": slug, "version": lessons.version_of(slug)} if is_author else {"version": None}
