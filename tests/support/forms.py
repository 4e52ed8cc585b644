"""Reads a page's form as a browser would submit it."""

import re
from html.parser import HTMLParser

# The headers with which a post passes as a page's own.
CSRF = {"cookie": f"playground_csrf={'a' * 32}", "x-csrftoken": "a" * 32}


class _Form(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self.templates, self.textarea, self.select = {}, 0, None, None

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.templates += tag == "template"
        name = attributes.get("name")
        if self.templates:
            return
        if tag == "input" and name:
            if attributes.get("type") not in ("checkbox", "radio"):
                self.values[name] = re.sub("[\r\n]", "", attributes.get("value") or "")
            elif "checked" in attributes:
                self.values[name] = attributes.get("value", "on")
        elif tag == "textarea":
            self.textarea, self.values[name] = name, ""
        elif tag == "select":
            self.select = name
        elif tag == "option" and self.select and ("selected" in attributes or self.select not in self.values):
            self.values[self.select] = attributes["value"]

    def handle_data(self, text):
        if self.textarea:
            self.values[self.textarea] += text

    def handle_endtag(self, tag):
        self.templates -= tag == "template"
        if tag == "textarea" and self.textarea:
            self.values[self.textarea] = re.sub(
                "\r\n?|\n", "\r\n", self.values[self.textarea].removeprefix("\n")
            )
            self.textarea = None
        elif tag == "select":
            self.select = None


def form_values(response):
    parser = _Form()
    parser.feed(response.text)
    return parser.values


def with_rows(values, prefix, *rows):
    """The values with rows added to a formset, as the page's script adds them."""
    start = int(values.get(f"{prefix}-TOTAL_FORMS", 0))
    added = {
        f"{prefix}-{start + index}-{name}": value
        for index, row in enumerate(rows)
        for name, value in row.items()
    }
    return {f"{prefix}-INITIAL_FORMS": 0} | values | added | {f"{prefix}-TOTAL_FORMS": start + len(rows)}


def invalid_fields(response):
    tags = re.findall(r'<(?:input|textarea|select)[^>]*aria-invalid="true"[^>]*>', response.text)
    return [re.search(r'name="([^"]+)"', tag)[1] for tag in tags]
