"""What a response cost at list price, from the table that ships with genai-prices."""

from contextlib import suppress

from tools_app.loop.setup import ModelSpec
from tools_app.loop.steps import Usage


def cost(usage: Usage, model: ModelSpec, vendor: str) -> float | None:
    """The price at that URL or, behind an unknown one such as a proxy, the vendor's own. None if unknown."""
    import genai_prices  # It takes over half a second, which a scripted session should not pay.

    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=usage.cache_write_tokens,
    )
    with suppress(LookupError, ValueError):
        return float(
            genai_prices.calc_price(tokens, model.model, provider_api_url=model.base_url).total_price
        )
    # An Ollama tag names a copy that runs locally, whatever the vendor charges for its own.
    if ":" not in model.model:
        with suppress(LookupError, ValueError):
            return float(genai_prices.calc_price(tokens, model.model, provider_id=vendor).total_price)
    return None
