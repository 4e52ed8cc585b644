"""A client of Google's SDK, for either of Gemini's APIs."""

from google import genai

from tools_app.formats.sessions.program.parts.environment import NO_KEY, model_headers, model_key


def connect(base_url: str | None) -> genai.Client:
    key = model_key()
    headers = {"x-goog-api-key": key} | model_headers()
    options = genai.types.HttpOptions(base_url=base_url, api_version="v1beta", headers=headers)
    return genai.Client(api_key=key or NO_KEY, http_options=options)
