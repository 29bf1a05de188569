"""What a call cost, by the profile's own prices or else the list in genai-prices. All offline."""

import contextlib
from datetime import UTC, datetime

from va.core.errors import VaError
from va.protocol.providers import TokenCounts
from va.providers.profile import Price
from va.providers.store import load_profile


def own_prices(profile_id: str) -> dict[str, Price]:
    """By model. Blocks on the disk."""
    with contextlib.suppress(VaError):  # the profile may be gone by now
        return load_profile(profile_id).prices
    return {}


def cost_at(price: Price, tokens: TokenCounts) -> float:
    read = price.input if price.cache_read is None else price.cache_read
    write = price.input if price.cache_write is None else price.cache_write
    prompt = tokens["input"] * price.input + tokens["cache_read"] * read
    return (prompt + tokens["cache_write"] * write + tokens["output"] * price.output) / 1e6


def listed_cost(base_url: str, model: str, tokens: TokenCounts, at: float) -> float | None:
    """The provider is known by its address: the same model costs another price elsewhere."""
    import genai_prices  # large, so only a daemon that makes calls loads it

    usage = genai_prices.Usage(
        input_tokens=tokens["input"] + tokens["cache_read"] + tokens["cache_write"],
        cache_read_tokens=tokens["cache_read"],
        cache_write_tokens=tokens["cache_write"],
        output_tokens=tokens["output"],
    )
    try:
        cost = genai_prices.calc_price(
            usage,
            model.removeprefix("models/"),
            provider_api_url=base_url,
            genai_request_timestamp=datetime.fromtimestamp(at, UTC),
        ).total_price
    except (LookupError, ValueError):
        return None
    # The list also gives 0 for a model whose price it lacks.
    return float(cost) if cost or model.endswith(":free") else None


def listed_context_window(base_url: str, model: str) -> int | None:
    import genai_prices

    with contextlib.suppress(LookupError, ValueError):
        listed = genai_prices.calc_price(genai_prices.Usage(), model, provider_api_url=base_url)
        return listed.model.context_window
    return None
