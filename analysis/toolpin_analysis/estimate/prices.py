"""List prices from genai-prices, with the user's overrides."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from toolpin_analysis.model import priors
from toolpin_analysis.model.evidence import Evidence, Floats, Ints
from toolpin_analysis.model.policy import Policy, Price
from toolpin_analysis.platforms import model_of
from toolpin_analysis.platforms.models import listed_name, region_price, without_context_suffix

UNCACHED, READ, WRITE, WRITE_LONG, OUTPUT = range(5)
_FIELDS = ("input_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok", "output_mtok")
_FEES = ("web_searches_kcount", "storage_searches_kcount")
# This lets an unpriced model still get a verdict. Dollars worked out from it are never shown.
STAND_IN = Price(input=priors.UNPRICED_INPUT_USD_PER_MTOK.value, output=priors.UNPRICED_OUTPUT_USD_PER_MTOK.value)


@dataclass(frozen=True)
class Tariff:
    """Dollars a token. Row i of `rates` applies to prompts longer than `tier_starts[i]`."""

    tier_starts: tuple[int, ...]
    rates: Floats
    fees: Floats  # dollars for a web search and for a file search
    known: bool = True


class Prices:
    """One agent's tariffs. A model's index is that of its standard one, and -1 that of a request with no model."""

    def __init__(self, evidence: Evidence, policy: Policy) -> None:
        requests, self._models = evidence.requests, len(evidence.models)
        terms: list[tuple[str | None, bool]] = [(None, False)]
        self._terms = np.zeros(len(requests.tier), np.int64)  # by request
        regional = requests.region.astype(np.bool_)
        for tier in sorted(set(requests.tier), key=str):
            for in_region in (False, True):
                if (tier or in_region) and (own := (requests.tier == tier) & (regional == in_region)).any():
                    self._terms[own] = len(terms)
                    terms.append((tier, in_region))
        stand_in = _from_override(STAND_IN, None, known=False)
        self._tariffs = [_tariff(model, *each, policy) or stand_in for each in terms for model in evidence.models]
        self._tariffs.append(stand_in)
        self._base = np.array([tariff.rates[0] for tariff in self._tariffs])
        self.known = np.array([tariff.known for tariff in self._tariffs])
        self.tier_starts = sorted({start for tariff in self._tariffs for start in tariff.tier_starts[1:]})
        fees = np.array([tariff.fees for tariff in self._tariffs])[self.tariff(requests.model)]
        self.fees: Floats = fees[:, 0] * requests.web_searches + fees[:, 1] * requests.file_searches  # by request

    def tariff(self, model: Ints, request: Ints | None = None) -> Ints:
        """For each model, on the tier and in the region of its request. By default there is one for each request."""
        terms = self._terms if request is None else self._terms[request]
        return np.where(model < 0, -1, model + terms * self._models)

    def rates(self, tariff: Ints, prompt: Floats) -> Floats:
        """One row for each of UNCACHED to OUTPUT, one column a prompt."""
        rates = np.ascontiguousarray(self._base[tariff].T)
        for index, each in enumerate(self._tariffs):
            for start, tier in zip(each.tier_starts[1:], each.rates[1:], strict=True):
                rates[:, (tariff == index) & (prompt > start)] = tier[:, None]
        return rates


def _tariff(model: str, tier: str | None, in_region: bool, policy: Policy) -> Tariff | None:
    """The user's own price for a model is what they pay, so only its tier changes it."""
    standard, listed = _listed(model, None), _listed(model, tier)
    ratio = listed.rates[0, UNCACHED] / (standard.rates[0, UNCACHED] or 1) if listed and standard else 1
    tier_is_listed = ratio not in (0, 1)
    times = ratio if tier_is_listed else model_of(model).tier_prices.get(tier or "", 1.0)
    if override := policy.prices.get(model) or policy.prices.get(without_context_suffix(model)):
        own = _from_override(override, model)
        return replace(own, rates=own.rates * times)
    if standard is None:
        return None
    tariff = listed if listed and tier_is_listed else replace(standard, rates=standard.rates * times)
    surcharge = region_price(model) if in_region else 1.0
    return replace(
        tariff, rates=tariff.rates * surcharge * policy.price_multiplier, fees=standard.fees * policy.price_multiplier
    )


def _from_override(price: Price, model: str | None, known: bool = True) -> Tariff:
    given, usual = (price.cache_read, price.cache_write, price.cache_write_long), model_of(model).cache_prices
    cache = [price.input * times if rate is None else rate for rate, times in zip(given, usual, strict=True)]
    return Tariff(
        (0,), np.array([[price.input, *cache, price.output]]) / 1e6, np.array(model_of(model).fees) / 1e3, known
    )


@lru_cache(maxsize=1024)
def _listed(model: str, tier: str | None) -> Tariff | None:
    from genai_prices import Usage, calc_price

    bare = listed_name(model)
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
        fees = [
            float(getattr(price, name, 0) or usual) for name, usual in zip(_FEES, model_of(model).fees, strict=True)
        ]
        return None if np.isnan(rates).any() else Tariff(tuple(starts), rates / 1e6, np.array(fees) / 1e3)
    return None


def _at(rate: Any, start: int) -> float:
    reached = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= start]
    return float(reached[-1] if reached else getattr(rate, "base", rate))
