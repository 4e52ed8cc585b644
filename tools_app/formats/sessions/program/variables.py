"""The environment variables that an exported program reads. Each holds one secret, for one server."""

from tools_app.executors.remote import variable_for
from tools_app.loop.setup import ModelSpec
from tools_app.providers import DIALECTS, spoken_api
from tools_app.providers.presets import PRESETS


class Variables:
    def __init__(self, model: ModelSpec, key_variable: str | None) -> None:
        self._origin = _origin_of(model.base_url or DIALECTS[spoken_api(model)].default_base_url)
        self._model = f"model_{self._origin[-1]}"
        # A tool named `openai` with the header `api-key` must not be handed OpenAI's key.
        self._taken = {name for preset in PRESETS.values() for name in preset.key_variables} | {key_variable}
        self.listed: dict[str, str] = {}
        # A model that lives in the playground has no key, and its program talks to OpenAI instead.
        if key_variable is None or model.api not in DIALECTS:
            self.for_key = self._usual_for_key()
        else:
            self.for_key = [key_variable] if key_variable else []
        self.listed |= dict.fromkeys(self.for_key[:1], "the model's key")

    def for_model_header(self, header: str) -> str:
        return self._new(self._model, header, "a secret header of the model")

    def for_tool(self, tool_name: str, what: str) -> str:
        return self._new(tool_name, what, "for a tool")

    def _usual_for_key(self) -> list[str]:
        for preset in PRESETS.values():
            if _origin_of(preset.base_url) == self._origin:
                return list(preset.key_variables)
        return [self._new(self._model, "key", "the model's key")]

    def _new(self, owner: str, what: str, purpose: str) -> str:
        name = stem = variable_for(owner, what)
        copies = 1
        while name in self._taken:
            name = f"{stem}_{(copies := copies + 1)}"
        self._taken.add(name)
        self.listed[name] = purpose
        return name


def _origin_of(url: str) -> list[str]:
    """Not parsed, since an imported session can hold anything as its URL."""
    return url.lower().partition("?")[0].split("/")[:3]
