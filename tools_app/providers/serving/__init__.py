"""The server's side of each API: the route of a request, and how a reply or an error is spelled."""

from tools_app.providers.serving.anthropic import AnthropicVendor
from tools_app.providers.serving.gemini import GeminiVendor
from tools_app.providers.serving.openai_chat import ChatVendor
from tools_app.providers.serving.openai_responses import ResponsesVendor
from tools_app.providers.serving.vendor import Vendor

VENDORS: dict[str, Vendor] = {
    "openai-chat": ChatVendor(),
    "openai-responses": ResponsesVendor(),
    "anthropic": AnthropicVendor(),
    "gemini": GeminiVendor(),
}
