"""Where the usual servers are, and the variable that each vendor's own SDK reads its key from."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Preset:
    label: str
    api: str
    base_url: str
    key_variables: tuple[str, ...] = ()
    note: str = ""
    # For a service whose every customer has a URL of their own.
    url_example: str = ""

    @property
    def is_local(self) -> bool:
        return self.base_url.startswith("http://")


PRESETS = {
    "openai": Preset("OpenAI", "openai-responses", "https://api.openai.com/v1", ("OPENAI_API_KEY",)),
    "anthropic": Preset("Anthropic", "anthropic", "https://api.anthropic.com", ("ANTHROPIC_API_KEY",)),
    "gemini": Preset(
        "Gemini", "gemini", "https://generativelanguage.googleapis.com", ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    ),
    "openrouter": Preset(
        "OpenRouter", "openai-chat", "https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",)
    ),
    "groq": Preset("Groq", "openai-chat", "https://api.groq.com/openai/v1", ("GROQ_API_KEY",)),
    "mistral": Preset("Mistral", "openai-chat", "https://api.mistral.ai/v1", ("MISTRAL_API_KEY",)),
    "deepseek": Preset("DeepSeek", "openai-chat", "https://api.deepseek.com/v1", ("DEEPSEEK_API_KEY",)),
    "azure": Preset(
        "Azure OpenAI",
        "openai-responses",
        "",
        ("AZURE_OPENAI_API_KEY",),
        note="Give your resource’s URL, ending in /openai/v1. The model is the name of your deployment.",
        url_example="https://RESOURCE.openai.azure.com/openai/v1",
    ),
    "ollama": Preset(
        "Ollama", "openai-chat", "http://127.0.0.1:11434/v1", note="Ollama may ignore tool choice."
    ),
    "lm-studio": Preset("LM Studio", "openai-chat", "http://127.0.0.1:1234/v1"),
    "llama-cpp": Preset(
        "llama.cpp", "openai-chat", "http://127.0.0.1:8080/v1", note="Start llama-server with --jinja."
    ),
    "vllm": Preset(
        "vLLM",
        "openai-chat",
        "http://127.0.0.1:8000/v1",
        note="Start vLLM with --enable-auto-tool-choice and a --tool-call-parser.",
    ),
    "other": Preset("Other", "openai-chat", ""),
}


def preset_at(base_url: str) -> Preset | None:
    """The preset of the vendor whose own server this URL is on, under any path. None for any other server."""
    origin = base_url.lower().partition("?")[0].split("/")[:3]
    vendors = (preset for preset in PRESETS.values() if preset.base_url and preset.key_variables)
    return next((preset for preset in vendors if preset.base_url.split("/")[:3] == origin), None)
