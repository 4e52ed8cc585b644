"""Filters and tags that every template has, with no `{% load %}`."""

import shlex
import shutil
import sysconfig
from collections.abc import Iterable
from datetime import datetime, timedelta

from django import template
from django.urls import reverse
from django.utils import timezone
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.timesince import timesince

from tools_app.comparison import changes
from tools_app.findings import Finding
from tools_app.findings.kinds import title_of
from tools_app.loop.rounds import Call
from tools_app.loop.setup import ToolSpec
from tools_app.models import Tool, Workspace
from tools_app.runtime import setups
from tools_app.runtime.access.links import with_origin
from tools_app.schema import strict_json
from tools_app.schema.drafting import draft
from tools_app.schema.strict_json import BadJson, JsonObject
from tools_app.schema.walking import fields_of
from tools_app.timeline import differences, drawing, markup, rows

register = template.Library()

register.filter("json", markup.json_html)
register.filter("markdown", markup.markdown_html)
register.filter("reading", markup.reading_html)
register.filter("shortened", markup.shortened)
register.filter("difference", differences.difference_html)
register.filter("to_carry_home", changes.new_texts)
register.filter("changes_to", changes.changes_in_behaviour)
register.filter("pretty", strict_json.pretty)
register.filter("proposal", rows.proposal_html)
register.filter("lettered", drawing.letter_html)
register.filter("duration", markup.duration)
register.filter("dollars", markup.dollars)
register.filter("setup_version", setups.whole_version)


@register.simple_tag(takes_context=True)
def draw(context: template.Context, row: rows.Row, elsewhere: str = "") -> SafeString:
    return drawing.row_html(row, context.get("viewer"), elsewhere)


@register.simple_tag
def command() -> str:
    """The command that starts the playground from any folder.

    After `make run`, it is in `.venv` and not on the PATH.
    """
    script = shutil.which("tool-playground", path=sysconfig.get_path("scripts"))
    return shlex.quote(script) if script and not shutil.which("tool-playground") else "tool-playground"


@register.filter
def invocation(call: Call, arguments: JsonObject | None = None) -> SafeString:
    """The call as the tool receives it."""
    return markup.signature_html(call.step.name, call.arguments if arguments is None else arguments)


@register.filter
def content(text: str) -> SafeString:
    """A result's content, indented if it is JSON."""
    try:
        return markup.json_html(strict_json.loads(text))
    except BadJson:
        return escape(markup.shortened(text, markup.MAX_SHOWN_CHARS))


@register.filter
def label(tool: Tool, workspace: Workspace) -> str:
    return tool.label_in(workspace)


@register.simple_tag(takes_context=True)
def namesake(context: template.Context, tool: Tool) -> str:
    number = context["request"].workspace.namesakes.get(tool.id)
    html = ' <span class="tag" title="One of several tools of this name, made {}">#{}</span>'
    return format_html(html, f"{timezone.localtime(tool.created):%d %b, %H:%M}", number) if number else ""


@register.simple_tag(takes_context=True)
def source_tags(context: template.Context, tool: Tool) -> str:
    """Tags with the name of a tool's source and, if that has dropped the tool, "gone"."""
    if not tool.source_id:
        return ""
    name = context["request"].workspace.source_names.get(tool.source_id, "")
    gone = ' <span class="tag bad" title="No longer in its source, so no model is offered it">gone</span>'
    html = ' <span class="tag from" title="From {0}">{0}</span>' + gone * tool.is_gone
    return format_html(html, name)


@register.simple_tag(takes_context=True)
def onward(context: template.Context, url_name: str, *args: object) -> str:
    """Like `url`, for a page from which a person may go back to the session that they came from."""
    origin = context.get("origin") or context["request"].GET.get("session")
    return with_origin(reverse(url_name, args=args), origin)


@register.filter
def error_message(text: str) -> str:
    """The message in a failed call's content."""
    try:
        return str(strict_json.loads(text)["message"])
    except (BadJson, LookupError, TypeError):
        return text


@register.filter
def ago(moment: datetime) -> str:
    return (
        "just now" if timezone.now() - moment < timedelta(minutes=1) else f"{timesince(moment, depth=1)} ago"
    )


@register.filter
def code_list(texts: Iterable[str], separator: str = ", ") -> SafeString:
    """Each text in a `<code>` of its own, with the separator between them."""
    return format_html_join(separator, "<code>{}</code>", ([text] for text in texts))


@register.filter
def names(tools: Iterable[Tool | ToolSpec]) -> list[str]:
    return [tool.name for tool in tools]


@register.filter
def grouped(number: int) -> str:
    return f"{number:,}"


@register.filter
def field_names(schema: JsonObject) -> str:
    return markup.shortened(", ".join(fields_of(schema)), 80)


@register.simple_tag(takes_context=True)
def tab(context: template.Context, url_name: str, label: str, *args: object) -> SafeString:
    url = reverse(url_name, args=args)
    return _link(onward(context, url_name, *args), label, context["request"].path == url)


@register.simple_tag(takes_context=True)
def section(context: template.Context, url_name: str, label: str) -> SafeString:
    url, request = reverse(url_name), context.get("request")
    is_workbench = (
        request and request.resolver_match and request.resolver_match.url_name in ("session", "tries")
    )
    address = onward(context, url_name) if url_name in ("tools", "models") else url
    return _link(address, label, bool(request and request.path.startswith(url) and not is_workbench))


def _link(url: str, label: str, is_current: bool) -> SafeString:
    return format_html(
        '<a href="{}" aria-current="page">{}</a>' if is_current else '<a href="{}">{}</a>', url, label
    )


@register.filter
def drafted_call(tool: ToolSpec) -> str:
    return f"{tool.name} {strict_json.dumps(draft({'type': 'object', **tool.parameters}))}"


@register.filter
def percent(share: float) -> str:
    return f"{share:.0%}"


@register.filter
def finding_title(key: str) -> str:
    return title_of(key)


@register.filter
def level_label(finding: Finding) -> str:
    return "Confirmed problem" if finding.confirmed else finding.level.title()
