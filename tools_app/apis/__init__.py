"""The models that can answer. A new API is one file and one line in this table."""

from tools_app.apis.anthropic.client import Anthropic
from tools_app.apis.dialect import EFFORTS, Dialect
from tools_app.apis.gemini.client import Gemini
from tools_app.apis.openai_chat.client import OpenAIChat
from tools_app.apis.openai_responses.client import OpenAIResponses
from tools_app.loop.setup import ModelSpec

SCRIPTED = "scripted"

DIALECTS: dict[str, Dialect] = {
    "openai-chat": OpenAIChat(),
    "openai-responses": OpenAIResponses(),
    "anthropic": Anthropic(),
    "gemini": Gemini(),
}


def spoken_api(model: ModelSpec) -> str:
    """A model that lives in this process is shown the request that a Chat Completions server would get."""
    return model.api if model.api in DIALECTS else "openai-chat"


def efforts_offered(model: ModelSpec | None) -> tuple[str, ...]:
    """The reasoning efforts that a form lists. A scripted or manual model ignores them, so it gets all."""
    return DIALECTS[model.api].efforts_for(model) if model and model.api in DIALECTS else EFFORTS
