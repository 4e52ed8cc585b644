"""Every way by which a session is shown or leaves."""

import json

from tests.support.replies import APIS
from tests.support.sockets import frames_until, watch


def leaks_of(api, session, *values):
    """The addresses at which one of the values can be read, also between spaces."""
    shared = api.ok(f"{session.path}/share", {})["url"]
    steps = [f"steps/{step['seq']}/" for step in session.read()["steps"]]
    views = [
        f"{step}?tab={tab}" for step in steps for tab in ("details", "schema", "request", "response", "data")
    ]
    views += ["", "pins/", "time/", "steps/", *(f"{step}wire/" for step in steps)]
    urls = [
        *(page + view for page in (shared, session.page) for view in views),
        *(f"{session.page}{view}" for view in ("review/", "case/", f"compare/?with={session.id}")),
        *(f"{session.path}/export?format={each}" for each in ("json", "html", "otlp", "python", *APIS)),
        *(f"{api.site}/sessions/{view}" for view in ("", "?q=pay", "?q=real", "audit/", "audit/?format=csv")),
        *(f"{session.path}/findings", "audit"),
    ]
    texts = {url: api.get(url).text for url in urls}
    texts["workspace"] = json.dumps(api.ok("workspace/export")["sessions"])
    with watch(api, session.id) as socket:
        texts["socket"] = frames_until(socket, "#tail")
    return [url for url, text in texts.items() if any(each in text.replace(" ", "") for each in values)]
