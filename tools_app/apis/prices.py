"""What a response cost at list price, from the table that ships with genai-prices."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

from tools_app.loop.setup import ModelSpec
from tools_app.loop.steps import Usage
from tools_app.net.addresses import is_local


def cost(usage: Usage, model: ModelSpec, vendor: str) -> float | None:
    """A response's cost in US dollars.

    None if the price is unknown, as on a local server, whatever it calls its model.
    """
    if is_local(model.base_url):
        return None
    import genai_prices  # It takes over half a second, which a scripted session should not pay.

    if seller := _seller_of(model.model, model.base_url, vendor):
        tokens = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.cached_tokens,
            cache_write_tokens=usage.cache_write_tokens,
            **usage.model_dump(include={"cache_write_1h_tokens", "web_searches"}),
        )
        with suppress(ValueError):
            return float(genai_prices.calc_price(tokens, model.model, **seller).total_price)
    return None


@lru_cache(maxsize=256)
def _seller_of(model: str, base_url: str, vendor: str) -> dict[str, Any] | None:
    """The genai-prices arguments that pick who sells this model, or None if nobody in its table does.

    That is the provider at the URL or, behind an unknown one such as a proxy, the vendor.
    """
    import genai_prices

    sellers: list[dict[str, Any]] = [{"provider_api_url": base_url}]
    # An Ollama tag names a copy that runs locally, whatever the vendor charges for its own.
    if ":" not in model:
        sellers.append({"provider_id": vendor})
    for seller in sellers:
        with suppress(LookupError, ValueError):
            genai_prices.calc_price(genai_prices.Usage(input_tokens=1), model, **seller)
            return seller
    return None
