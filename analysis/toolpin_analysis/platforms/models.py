"""Families of models. To add one, add a row to `MODELS`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

from toolpin_analysis.platforms import tokenizers

Version = tuple[int, int]
# The look-arounds keep out dates, Bedrock's `v1:0` and Claude Code's `[1m]`. Azure writes 5.4 as 5-4.
_VERSION = re.compile(r"(?<![\dv:])(\d)(?:\.(\d\d?)|[-_](\d))?(?![\dm])")


@dataclass(frozen=True)
class Model:
    """The defaults are what toolpin assumes about a model that no row matches."""

    pattern: str = ""  # looked for in the model's id, in lower case
    since: Version = (0, 0)  # an id with no version counts as 0.0
    api: str | None = None  # its vendor's own
    searches: bool | None = None
    prerequisite: str = "a model that supports it"
    tokenizer: str = tokenizers.OTHER
    caches_unasked: bool | None = None  # None: as its API does
    cache_minimum: int = 1024  # the shortest prefix that is cached, in tokens
    cache_seconds: tuple[int, int] = (300, 3600)  # the usual lifetime, and the long one
    cache_prices: tuple[float, float, float] = (0.1, 1.25, 2.0)  # read, write, long write: times input, if not listed
    tier_prices: Mapping[str, float] = field(default_factory=dict, compare=False)  # times the standard, likewise
    region_price: float = 1.0  # times the standard, for a request that must stay in one region
    fees: tuple[float, float] = (0.0, 0.0)  # dollars for 1,000 web searches and 1,000 file searches, if not listed
    sources: Mapping[str, str] = field(default_factory=dict, compare=False)  # by fact, or by the first word of several


_CLAUDE = Model(
    pattern="claude|opus|sonnet|haiku|fable|mythos",
    api="messages",
    searches=True,
    prerequisite="a Claude model of version 4.5 or later",
    tokenizer=tokenizers.CLAUDE,
    caches_unasked=False,
    tier_prices={"batch": 0.5, "fast": 2.0},
    region_price=1.1,
    fees=(10.0, 0.0),
    sources={
        "region": "https://platform.claude.com/docs/en/about-claude/pricing",
        "fees": "https://platform.claude.com/docs/en/about-claude/pricing",
        "searches": "https://platform.claude.com/docs/en/agents-and-tools/tool-use/tool-search-tool",
        "tokenizer": "https://platform.claude.com/docs/en/about-claude/pricing",
        "cache": "https://platform.claude.com/docs/en/build-with-claude/prompt-caching",
        "tier": "https://platform.claude.com/docs/en/about-claude/pricing",
    },
)
_OLDER_CLAUDE = replace(_CLAUDE, tokenizer=tokenizers.OLDER_CLAUDE)
_GPT = Model(
    pattern="gpt",
    api="responses",
    searches=True,
    prerequisite="gpt-5.4 or later",
    tokenizer=tokenizers.OPENAI,
    caches_unasked=True,
    cache_seconds=(300, 86_400),
    cache_prices=(0.1, 1.0, 1.0),
    tier_prices={"batch": 0.5, "flex": 0.5, "priority": 2.0, "fast": 2.0},
    fees=(10.0, 2.5),
    sources={
        "fees": "genai-prices 0.4.0",
        "searches": "https://developers.openai.com/api/docs/guides/tools-tool-search",
        "tokenizer": "benchmarks/definition_tokens.py",
        "cache": "https://learn.microsoft.com/en-us/azure/foundry/openai/how-to/prompt-caching",
        "cache_prices": "litellm 1.114.2, model_prices_and_context_window_backup.json",
        "tier": "the same",
    },
)

# The first row that matches holds.
MODELS = (
    replace(_CLAUDE, pattern="sonnet", since=(5, 1), cache_minimum=512),
    replace(_CLAUDE, pattern="sonnet", since=(5, 0)),
    replace(_CLAUDE, since=(5, 0), cache_minimum=512),
    replace(_CLAUDE, since=(4, 8)),
    replace(_CLAUDE, since=(4, 7), cache_minimum=2048),
    replace(_OLDER_CLAUDE, pattern="opus|haiku", since=(4, 5), cache_minimum=4096),
    replace(_OLDER_CLAUDE, since=(4, 5)),
    replace(_OLDER_CLAUDE, pattern="haiku", since=(3, 0), searches=False, cache_minimum=2048, region_price=1.0),
    replace(_OLDER_CLAUDE, since=(1, 0), searches=False, region_price=1.0),
    _CLAUDE,  # an alias such as `opus` means the latest
    replace(_GPT, pattern="gpt.*nano", since=(5, 4), searches=False, prerequisite="gpt-5.4 or later, other than nano"),
    replace(_GPT, since=(5, 6), cache_seconds=(1800, 43_200), cache_prices=(0.1, 1.25, 2.5)),
    replace(_GPT, since=(5, 4)),
    replace(_GPT, pattern=r"gpt|(?:^|[/.:])o\d(?:$|-)", since=(1, 0), searches=False),
    replace(_GPT, pattern="gpt|codex", searches=None),
)
UNKNOWN_MODEL = Model()


@lru_cache(maxsize=4096)
def model_of(name: str | None) -> Model:
    """The name may be spelt as any provider or gateway spells it."""
    version = version_of(name) or (0, 0)
    matches = (row for row in MODELS if version >= row.since and re.search(row.pattern, (name or "").lower()))
    return next(matches, UNKNOWN_MODEL)


def without_context_suffix(name: str) -> str:
    """Claude Code asks for the long context window with `[1m]` after the id. The price is the model's own."""
    return re.sub(r"\[\d+[mk]\]$", "", name, flags=re.IGNORECASE)


def listed_name(name: str) -> str:
    """As a price list spells it. Gateways put the provider first."""
    return without_context_suffix(name).rpartition("/")[2]


def region_price(name: str) -> float:
    """Bedrock's ids hold their region, so their listed prices have the surcharge already."""
    return 1.0 if "anthropic." in name else model_of(name).region_price


def version_of(name: str | None) -> Version | None:
    """The version follows the family's name, so a digit in a deployment's or a region's name is passed over."""
    name = (name or "").lower()
    starts = [found.start() for row in MODELS if (found := re.search(row.pattern, name))]
    match = _VERSION.search(name, min(starts, default=0))
    return (int(match[1]), int(match[2] or match[3] or 0)) if match else None
