"""Which environment variables a trial file may read. A file chooses both a variable and the server that gets it."""

import os
from collections.abc import Collection, Iterator

from tools_app.apis import DIALECTS
from tools_app.apis.keys import SHARED_VARIABLE, own_variables
from tools_app.executors.remote import variable_for
from tools_app.formats.model_file import FileModel
from tools_app.loop.setup import ToolSpec
from tools_app.net.outbound import SECRET, check_url
from tools_app.refusal import Refusal
from tools_app.trials.files.trial_file import TrialFile


def check_allowed(file: TrialFile, allowed: Collection[str]) -> None:
    """Refuses a file that would send a server any variable but that server's own, or one that is `allowed`."""
    if sent := [pair for pair in dict.fromkeys(_foreign_variables(file)) if pair[0] not in allowed]:
        sends = ", and ".join(f"{variable} to {server}" for variable, server in sent)
        flags = " ".join(dict.fromkeys(f"--allow-env {variable}" for variable, _ in sent))
        raise Refusal(
            f"This file would send the value of {sends}. Nothing was sent. To allow it, add: {flags}"
        )


def with_shared_key(file: TrialFile) -> TrialFile:
    """Returns the file with MODEL_API_KEY in place of a server's own variable that is not set.

    That needs MODEL_API_KEY to be set, and only one server that it could be meant for.
    """
    servers = {model.base_url for model in file.models if model.key_env.startswith(SHARED_VARIABLE)}

    def with_key(model: FileModel) -> FileModel:
        lacks_own = model.key_env.startswith(SHARED_VARIABLE) and model.key_env not in os.environ
        return model.model_copy(update={"key_env": SHARED_VARIABLE}) if lacks_own else model

    return file.with_models(with_key) if SHARED_VARIABLE in os.environ and len(servers) == 1 else file


def header_variables(tool: ToolSpec) -> dict[str, str]:
    """Returns the variable that holds each of a tool's secret headers."""
    headers = tool.implementation.get("headers", {})
    return {name: variable_for(tool.name, name) for name, value in headers.items() if value == SECRET}


def _foreign_variables(file: TrialFile) -> Iterator[tuple[str, str]]:
    """Yields each variable that the file would send to a server whose own it is not, with that server."""
    for model in file.models:
        if model.api in DIALECTS:
            server = _origin_of(model.base_url.strip(), "base_url")
            own = own_variables(model.base_url.strip().rstrip("/"), model.header_env)
            named = filter(None, [model.key_env, *model.header_env.values()])
            yield from ((variable, server) for variable in named if variable not in own)
    # These are made of a tool's name and a header's, so a file can spell any variable with them.
    for tool in file.tools_that_may_run:
        url = tool.implementation.get("url")
        for variable in header_variables(tool).values():
            yield variable, _origin_of(url, "implementation.url") if url else f"the tool {tool.name}"


def _origin_of(url: str, field: str) -> str:
    """Returns a URL's scheme, host and port in ASCII, in which a look-alike letter cannot pass for another."""
    parsed = check_url(url, field)
    return f"{parsed.scheme}://{parsed.netloc.decode()}"
