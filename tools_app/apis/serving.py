"""The server's side of each API: the route of a request, and how a reply or an error is spelled."""

from tools_app.apis.anthropic.server import AnthropicVendor
from tools_app.apis.gemini.server import GeminiVendor
from tools_app.apis.openai_chat.server import ChatVendor
from tools_app.apis.openai_responses.server import ResponsesVendor
from tools_app.apis.vendor import Vendor

VENDORS: dict[str, Vendor] = {
    "openai-chat": ChatVendor(),
    "openai-responses": ResponsesVendor(),
    "anthropic": AnthropicVendor(),
    "gemini": GeminiVendor(),
}
