"""What decides a request's price beside its model: the tier and the region."""

import re

from toolpin_collector.records import MAX_NAME_LENGTH

_STANDARD_TIERS = ("standard", "default", "auto", "on_demand", "standard_only", "normal")
_ANYWHERE = ("global", "not_available")
_BEDROCK_PROFILE = re.compile(r"(?:^|/)(us|us-gov|eu|apac|au|jp|ca|global)\.anthropic\.")


def tier_of(*stated: object) -> str | None:
    """The first speed or service tier that is not the standard one."""
    for value in stated:
        if (tier := _word(value)) and tier not in _STANDARD_TIERS:
            return tier
    return None


def region_of(*stated: object) -> str | None:
    """The first stated region counts, so pass what the provider reported before what the request asked for."""
    for value in stated:
        if region := _word(value):
            return None if region in _ANYWHERE else region
    return None


def region_in_id(model: str | None) -> str | None:
    """Bedrock takes the region in the model's id, and answers with an id that has none."""
    profile = _BEDROCK_PROFILE.search(model or "")
    return profile[1] if profile else None


def _word(value: object) -> str | None:
    return value.strip().lower()[:MAX_NAME_LENGTH] if isinstance(value, str) else None
