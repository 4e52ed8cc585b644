"""The model APIs. A new one is a folder, and a line in the table here and in `serving.py`.

They are spoken over plain HTTP: SDKs rewrite schemas and repair broken arguments, which are what we exist to show.
"""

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
    """The API that a model's requests are written in. A scripted or manual model gets Chat Completions."""
    return model.api if model.api in DIALECTS else "openai-chat"


def efforts_offered(model: ModelSpec | None) -> tuple[str, ...]:
    """The reasoning efforts that a form lists. A scripted or manual model ignores them, so it gets all."""
    return DIALECTS[model.api].efforts_for(model) if model and model.api in DIALECTS else EFFORTS
