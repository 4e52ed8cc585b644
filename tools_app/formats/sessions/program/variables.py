"""The environment variables that an exported program reads. Each holds one secret, for one server."""

from tools_app.apis import DIALECTS, spoken_api
from tools_app.apis.keys import header_variable, key_variable_for
from tools_app.apis.presets import PRESETS, preset_at
from tools_app.executors.remote import variable_for
from tools_app.loop.setup import ModelSpec


class Variables:
    def __init__(self, model: ModelSpec, key_variable: str | None) -> None:
        self._server = model.base_url or DIALECTS[spoken_api(model)].default_base_url
        # A tool named `openai` with the header `api-key` must not be handed OpenAI's key.
        self._taken = {name for preset in PRESETS.values() for name in preset.key_variables} | {key_variable}
        self.listed: dict[str, str] = {}
        # A model that lives in the playground has no key, and its program talks to OpenAI instead.
        if key_variable is None or model.api not in DIALECTS:
            preset = preset_at(self._server)
            self.for_key = list(preset.key_variables if preset else filter(None, [key_variable_for(model)]))
        else:
            self.for_key = [key_variable] if key_variable else []
        self.listed |= dict.fromkeys(self.for_key[:1], "the model's key")

    def for_model_header(self, header: str) -> str:
        return self._new(header_variable(self._server, header), "a secret header of the model")

    def for_tool(self, tool_name: str, what: str) -> str:
        return self._new(variable_for(tool_name, what), "for a tool")

    def _new(self, stem: str, purpose: str) -> str:
        name, copies = stem, 1
        while name in self._taken:
            name = f"{stem}_{(copies := copies + 1)}"
        self._taken.add(name)
        self.listed[name] = purpose
        return name
