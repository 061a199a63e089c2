"""What a model's tokens cost: by the user's own table, else by the one that genai-prices ships with."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from qalab.core.chat import ChatRequest
from qalab.core.codec import encode
from qalab.core.json_data import texts_in
from qalab.core.patterns import lazy_pattern
from qalab.core.suite import Price
from qalab.core.transcript import Event, Exchange, Usage
from qalab.models.vendors import VENDORS
from qalab.runtime.context import Runtime

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice

MILLION = 1_000_000
TOKENS_A_MESSAGE, TOKENS_FOR_TOOLS = 8, 600
"""What a vendor may add to a request: the marks round a message, and its instructions on tools or a schema."""
FREE_PROVIDERS = ("local", "ollama")
VENDOR_IDS = {
    "gemini": "google",
    "vertex": "google",
    "openai": "openai",
    "anthropic": "anthropic",
    "groq": "groq",
    "azure": "azure",
    "bedrock": "aws",
}
"""Our providers, as genai-prices names them."""
_OPENAIS_EMBEDDINGS = ("text-embedding-3-", "text-embedding-ada-")
"""The table has their prices, but does not tell their maker by the name."""
_SELLER = lazy_pattern(r"^(?:.*/)?(?:[a-z]+\.){0,2}")
"""What gateways put before a model's name, as in bedrock/us.anthropic.claude-haiku-4-5."""


class _Rates(Struct, frozen=True):
    """US dollars a million tokens, and `call` dollars a call, for a call that reads more than `above` tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    call: float = 0
    above: int = -1


_Tariff = tuple[_Rates, ...]
"""Longest prompts first. It is empty when the price is unknown."""


def price_of(spec: str, runtime: Runtime) -> Price | None:
    """The price of short prompts, none of them cached. None when it is unknown, which is not free."""
    tariff = Meter(spec, runtime).tariff
    return Price(tariff[-1].input, tariff[-1].output) if tariff else None


class Meter:
    """Prices one model's replies. Each name is looked up once, since genai-prices takes longer than a whole call."""

    def __init__(self, spec: str, runtime: Runtime) -> None:
        model, self._look_up = _price_list(spec, runtime)
        self.tariff = self._look_up(model)
        self._by_name: dict[str | None, _Tariff] = {None: self.tariff, model: self.tariff}

    def ceiling(self, request: ChatRequest) -> tuple[float, float] | None:
        """In dollars: the most that reading a request can cost, and what each token of the reply does."""
        # No tokenizer makes more than one token of a byte.
        read = sum(len(text.encode(errors="replace")) for text in texts_in(list(request.messages)))
        read += TOKENS_A_MESSAGE * len(request.messages)
        if request.tools or request.schema:
            read += len(encode([request.tools, request.schema]).encode()) + TOKENS_FOR_TOOLS
        return self.ceiling_of(read)

    def ceiling_of(self, read: int) -> tuple[float, float] | None:
        """The same for a request of at most so many tokens."""
        if (rates := next((rates for rates in self.tariff if read > rates.above), None)) is None:
            return None
        return read * max(rates.input, rates.cache_write) / MILLION + rates.call, rates.output / MILLION

    def priced(self, usage: Usage) -> Usage:
        """A cost that the server reported stays."""
        if (tariff := self._by_name.get(usage.model)) is None:
            # An alias, or a retired name, is billed as the model that answered.
            tariff = self._by_name[usage.model] = self._look_up(usage.model or "") or self.tariff
        read, written = usage.input_tokens, usage.output_tokens
        if not tariff or usage.cost_usd is not None or read is None or written is None:
            return usage
        rates = next(rates for rates in tariff if read > rates.above)
        cache_read = min(usage.cache_read, read)
        cache_write = min(usage.cache_write, read - cache_read)
        micro_dollars = (
            (read - cache_read - cache_write) * rates.input
            + cache_read * rates.cache_read
            + cache_write * rates.cache_write
            # Most servers count reasoning as output; some show it in the total alone.
            + max(written, usage.total_tokens - read) * rates.output
        )
        return replace(usage, cost_usd=micro_dollars / MILLION + rates.call, estimated=True)


def _price_list(spec: str, runtime: Runtime) -> tuple[str, Callable[[str], _Tariff]]:
    """The model's name, and how to find the tariff of a model of its provider."""
    provider, _, name = spec.partition(":")
    model, *addresses = re.split(r"@(?=https?://)", name, maxsplit=1)
    own = None if provider == "local" else runtime.prices.get(spec) or runtime.prices.get(model)
    if price := own or (Price(0, 0) if provider in FREE_PROVIDERS else None):
        flat = (_Rates(price.input, price.output, price.input, price.input),)
        return model, lambda _: flat
    usual_address = VENDORS[provider].address if provider in VENDORS else None
    address = addresses[0] if addresses else usual_address
    if address and not runtime.cost_is_asked and _on_this_machine(address):
        return model, lambda _: ()  # Seldom billed, and loading the table takes half a second.
    return model, lambda named: _listed(named, VENDOR_IDS.get(provider), address)


def _on_this_machine(address: str) -> bool:
    from yarl import URL

    from qalab.runtime.http import is_loopback

    return is_loopback(URL(address).host)


def _listed(model: str, vendor_id: str | None, address: str | None) -> _Tariff:
    """At an address that the table does not know, such as a gateway's, a model has its maker's price."""
    from genai_prices.data_snapshot import get_snapshot

    table = get_snapshot()
    try:
        try:
            seller = table.find_provider(model.lower(), vendor_id, address)
        except LookupError:
            maker = "openai" if model.startswith(_OPENAIS_EMBEDDINGS) else None
            seller = table.find_provider(model.lower(), maker, None)
        _, listing = table.find_provider_model(model, seller, None, None)
    except LookupError:
        return ()
    return _tariff(listing.get_prices(datetime.now(UTC)), writes="embed" not in listing.id)


def _tariff(prices: ModelPrice, *, writes: bool) -> _Tariff:
    from genai_prices.types import TieredPrices

    if prices.input_mtok is None or (writes and prices.output_mtok is None):
        return ()

    def rate(key: str, above: int, default: float = 0) -> float:
        price = getattr(prices, key)
        if isinstance(price, TieredPrices):
            price = next((tier.price for tier in reversed(price.tiers) if tier.start <= above), price.base)
        return default if price is None else float(price)

    def rates(above: int) -> _Rates:
        plain = rate("input_mtok", above)
        cached = (rate("cache_read_mtok", above, plain), rate("cache_write_mtok", above, plain))
        return _Rates(plain, rate("output_mtok", above), *cached, rate("requests_kcount", above) / 1000, above)

    tiered = [price for price in vars(prices).values() if isinstance(price, TieredPrices)]
    return tuple(map(rates, sorted({-1, *(tier.start for price in tiered for tier in price.tiers)}, reverse=True)))


class Estimator:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._meters: dict[str, Meter] = {}

    def priced(self, exchange: Exchange) -> Exchange:
        if not any(isinstance(event, Usage) for event in exchange.events):
            return exchange
        return replace(exchange, events=tuple(map(self._priced, exchange.events)))

    def _priced(self, event: Event) -> Event:
        if not isinstance(event, Usage) or event.cost_usd is not None or not event.model:
            return event
        if (priced := self.meter(event.model).priced(event)).cost_usd is not None:
            self._runtime.note("Where a trace gives no cost, it is estimated from the price table.")
        return priced

    def meter(self, model: str) -> Meter:
        if model not in self._meters:
            meter = Meter(f"traced:{model}", self._runtime)
            self._meters[model] = meter if meter.tariff else Meter(f"traced:{_SELLER.sub('', model)}", self._runtime)
        return self._meters[model]
