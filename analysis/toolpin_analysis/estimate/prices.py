"""List prices from genai-prices, with the user's overrides."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from toolpin_analysis.evidence import Floats, Ints
from toolpin_analysis.platforms import model_of
from toolpin_analysis.policy import Price

UNCACHED, READ, WRITE, WRITE_LONG, OUTPUT = range(5)
_FIELDS = ("input_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok", "output_mtok")
# Lets an unpriced model still get a verdict. Dollars worked out from it are never shown.
_STAND_IN = Price(input=3, output=15)


@dataclass(frozen=True)
class Tariff:
    """Dollars a token. Row i of `rates` applies to prompts longer than `tier_starts[i]`."""

    tier_starts: tuple[int, ...]
    rates: Floats
    known: bool = True


class Prices:
    """The tariffs of one agent's models, by index; index -1 is a request that names no model."""

    def __init__(self, models: tuple[str, ...], overrides: Mapping[str, Price]) -> None:
        stand_in = _from_override(_STAND_IN, None, known=False)
        tariffs = [
            _from_override(overrides[model], model) if model in overrides else _listed(model) or stand_in
            for model in models
        ]
        self._tariffs = [*tariffs, stand_in]
        self._base = np.array([tariff.rates[0] for tariff in self._tariffs])
        self.known = np.array([tariff.known for tariff in self._tariffs])
        self.first_tier = min((t.tier_starts[1] for t in self._tariffs if len(t.tier_starts) > 1), default=np.inf)

    def rates(self, model: Ints, prompt: Floats) -> Floats:
        """One row for each of UNCACHED to OUTPUT, one column a request."""
        rates = np.ascontiguousarray(self._base[model].T)
        for index, tariff in enumerate(self._tariffs):
            for start, tier in zip(tariff.tier_starts[1:], tariff.rates[1:], strict=True):
                rates[:, (model == index) & (prompt > start)] = tier[:, None]
        return rates


def _from_override(price: Price, model: str | None, known: bool = True) -> Tariff:
    usual = model_of(model).cache_prices
    given = (price.cache_read, price.cache_write, price.cache_write_long)
    cache = [price.input * times if rate is None else rate for rate, times in zip(given, usual, strict=True)]
    return Tariff((0,), np.array([[price.input, *cache, price.output]]) / 1e6, known)


@lru_cache(maxsize=1024)
def _listed(model: str) -> Tariff | None:
    from genai_prices import Usage, calc_price

    bare = model.rpartition("/")[2]  # gateways prefix the provider
    for provider in (None, "aws", "google"):
        try:
            price = calc_price(Usage(input_tokens=1), bare, provider_id=provider).model_price
        except LookupError:
            continue
        rates = [getattr(price, field, None) for field in _FIELDS]
        if rates[UNCACHED] is None or rates[OUTPUT] is None:
            return None
        for kind, fallback in ((READ, UNCACHED), (WRITE, UNCACHED), (WRITE_LONG, WRITE)):
            rates[kind] = rates[fallback] if rates[kind] is None else rates[kind]
        starts = sorted({0, *(tier.start for rate in rates for tier in getattr(rate, "tiers", ()))})
        return Tariff(tuple(starts), np.array([[_at(rate, start) for rate in rates] for start in starts]) / 1e6)
    return None


def _at(rate: Any, start: int) -> float:
    reached = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= start]
    return float(reached[-1] if reached else getattr(rate, "base", rate))
