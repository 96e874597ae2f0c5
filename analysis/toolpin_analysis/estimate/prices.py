"""List prices from genai-prices, with the user's overrides."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from toolpin_analysis.model import priors
from toolpin_analysis.model.evidence import Floats, Ints, Texts
from toolpin_analysis.model.policy import Price
from toolpin_analysis.platforms import model_of

UNCACHED, READ, WRITE, WRITE_LONG, OUTPUT = range(5)
_FIELDS = ("input_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok", "output_mtok")
# This lets an unpriced model still get a verdict. Dollars worked out from it are never shown.
STAND_IN = Price(input=priors.UNPRICED_INPUT_USD_PER_MTOK.value, output=priors.UNPRICED_OUTPUT_USD_PER_MTOK.value)


@dataclass(frozen=True)
class Tariff:
    """Dollars a token. Row i of `rates` applies to prompts longer than `tier_starts[i]`."""

    tier_starts: tuple[int, ...]
    rates: Floats
    known: bool = True


class Prices:
    """One agent's tariffs. A model's index is that of its standard one, and -1 that of a request with no model."""

    def __init__(self, models: tuple[str, ...], overrides: Mapping[str, Price], tiers: Iterable[str] = ()) -> None:
        self._models, self._tiers = len(models), sorted(tiers)
        stand_in = _from_override(STAND_IN, None, known=False)
        self._tariffs = [
            _tariff(model, tier, overrides.get(model)) or stand_in for tier in (None, *self._tiers) for model in models
        ] + [stand_in]
        self._base = np.array([tariff.rates[0] for tariff in self._tariffs])
        self.known = np.array([tariff.known for tariff in self._tariffs])
        self.tier_starts = sorted({start for tariff in self._tariffs for start in tariff.tier_starts[1:]})

    def tariff(self, model: Ints, tier: Texts) -> Ints:
        offset = sum((number * (tier == name) for number, name in enumerate(self._tiers, 1)), np.zeros_like(model))
        return np.where(model < 0, -1, model + offset * self._models)

    def rates(self, tariff: Ints, prompt: Floats) -> Floats:
        """One row for each of UNCACHED to OUTPUT, one column a prompt."""
        rates = np.ascontiguousarray(self._base[tariff].T)
        for index, each in enumerate(self._tariffs):
            for start, tier in zip(each.tier_starts[1:], each.rates[1:], strict=True):
                rates[:, (tariff == index) & (prompt > start)] = tier[:, None]
        return rates


def _tariff(model: str, tier: str | None, override: Price | None) -> Tariff | None:
    standard, own = _listed(model, None), _from_override(override, model) if override else None
    times = model_of(model).tier_prices.get(tier or "", 1.0)
    listed = _listed(model, tier)
    if listed and standard and (ratio := listed.rates[0, UNCACHED] / (standard.rates[0, UNCACHED] or 1)) not in (0, 1):
        if own is None:
            return listed
        times = ratio
    base = own or standard
    return base and replace(base, rates=base.rates * times)


def _from_override(price: Price, model: str | None, known: bool = True) -> Tariff:
    given, usual = (price.cache_read, price.cache_write, price.cache_write_long), model_of(model).cache_prices
    cache = [price.input * times if rate is None else rate for rate, times in zip(given, usual, strict=True)]
    return Tariff((0,), np.array([[price.input, *cache, price.output]]) / 1e6, known)


@lru_cache(maxsize=1024)
def _listed(model: str, tier: str | None) -> Tariff | None:
    from genai_prices import Usage, calc_price

    bare = model.rpartition("/")[2]  # gateways prefix the provider
    context = {"speed": tier, "service_tier": tier} if tier else None
    for provider in (None, "aws", "google"):
        try:
            price = calc_price(Usage(input_tokens=1), bare, provider_id=provider, price_context=context).model_price
        except LookupError:
            continue
        listed = [getattr(price, field, None) for field in _FIELDS]
        starts = sorted({0, *(step.start for rate in listed for step in getattr(rate, "tiers", ()))})
        rates = np.array([[np.nan if rate is None else _at(rate, start) for rate in listed] for start in starts])
        # A model with no listed price for reads has no discount, and one with none for writes has no surcharge.
        long = model_of(model).cache_prices[-1]
        rates = np.where(np.isnan(rates), np.outer(rates[:, UNCACHED], [1, 1, 1, long, np.nan]), rates)
        return None if np.isnan(rates).any() else Tariff(tuple(starts), rates / 1e6)
    return None


def _at(rate: Any, start: int) -> float:
    reached = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= start]
    return float(reached[-1] if reached else getattr(rate, "base", rate))
