"""The model APIs. A new one is a folder, and a line in the table here.

They are spoken over plain HTTP: SDKs rewrite schemas and repair broken arguments, which are what we exist to show.
"""

from tools_app.apis.anthropic.server import AnthropicVendor
from tools_app.apis.dialect import EFFORTS, Dialect
from tools_app.apis.gemini.server import GeminiVendor
from tools_app.apis.gemini_interactions.server import InteractionsVendor
from tools_app.apis.openai_chat.server import ChatVendor
from tools_app.apis.openai_responses.server import ResponsesVendor
from tools_app.apis.vendor import Vendor
from tools_app.loop.setup import ModelSpec

SCRIPTED = "scripted"

# Where the shapes of two overlap, the later is the narrower, and is asked first.
VENDORS: dict[str, Vendor] = {
    "openai-chat": ChatVendor(),
    "openai-responses": ResponsesVendor(),
    "anthropic": AnthropicVendor(),
    "gemini": GeminiVendor(),
    "gemini-interactions": InteractionsVendor(),
}
DIALECTS: dict[str, Dialect] = {api: vendor.dialect for api, vendor in VENDORS.items()}


def spoken_api(model: ModelSpec) -> str:
    """The API that a model's requests are written in. A scripted or manual model gets Chat Completions."""
    return model.api if model.api in DIALECTS else "openai-chat"


def efforts_offered(model: ModelSpec | None) -> tuple[str, ...]:
    """The reasoning efforts that a form lists. A scripted or manual model ignores them, so it gets all."""
    return DIALECTS[model.api].efforts_for(model) if model and model.api in DIALECTS else EFFORTS
