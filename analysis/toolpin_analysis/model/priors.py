"""What the analysis takes as given until an agent's own traffic says otherwise, each with its source.

Facts about one model, API or client are in `platforms/`. Every range here is a 90% range.
"""

from typing import NamedTuple

from toolpin_analysis.model.figure import Basis, Figure


class Prior(NamedTuple):
    value: float
    source: str


class RangedPrior(NamedTuple):
    value: float
    low: float
    high: float
    source: str

    def figure(self, times: float = 1, basis: Basis = "assumed") -> Figure:
        return Figure(self.value * times, self.low * times, self.high * times, basis)


_GUESS = "a guess"
_CHECKED = "a guess, checked against the simulator"

# The time of one search.
SEARCH_SECONDS = RangedPrior(3.5, 1, 7, "the median search turn in the public axi recordings")
SECONDS_OVER_PEERS = RangedPrior(1, 0.7, 1.4, _CHECKED)
SECONDS_OVER_SHORT_TURNS = RangedPrior(1, 0.5, 2, _CHECKED)
SECONDS_OVER_FIT = RangedPrior(1, 0.95, 1.1, "the simulator: a robust fit lies below the mean of a long tail")
SHORT_TURN_TOKENS = Prior(150, f"{_GUESS} at the output of a turn that does no more than search")
LONG_TURN_OVER_MEDIAN = Prior(3, "in the public axi recordings, five of the six longer search turns also thought")

# How often an agent searches for tools that it has so far had loaded. A low of 0 stands for once a session.
SEARCHES_PER_STEP = RangedPrior(1, 0, 1 / 0.58, "58% of the searches in the public axi recordings are fruitful")
SEARCHES_OVER_OWN_RATE = RangedPrior(1, 0.65, 1.15, f"{_CHECKED}: one search may bring several tools used together")
DEAD_ENDS_PER_SESSION = RangedPrior(0, 0, 0.25, f"{_GUESS}: one session in four looks for a tool that does not exist")
RATES_OVER_PEERS = RangedPrior(1, 0.85, 1.15, _CHECKED)

# The tools that a search loads beside those that it was for.
EXTRA_TOOLS = RangedPrior(2, 0, 4, "the vendors' search tools return five results unless the model asks for more")
EXTRA_TOOLS_OVER_OWN_RATE = RangedPrior(1, 0.7, 1.3, _CHECKED)

# Tokens of text.
QUERY_TOKENS = RangedPrior(60, 27.1, 92.9, f"{_GUESS} at the output that makes one search")
SEARCH_TEXT_TOKENS = Prior(100, f"{_GUESS} at a search call and its result, definitions aside")
SEARCH_TEXT_NOISE = Prior(8, f"{_GUESS} at the least by which that text varies")
CALL_TOKENS = Prior(450, "a call and its result: between the medians of the two public airline agents")
CALL_TOKENS_DEVIATION = Prior(1000, _GUESS)

# Tokens of definitions. An error is half of a range, and a deviation is a standard one. Both are shares.
ONE_TOOL_ERROR = Prior(0.12, _CHECKED)
LEAST_CATALOG_ERROR = Prior(0.03, _CHECKED)
NAMED_TOOLS_ERROR = Prior(0.6, f"{_CHECKED}, for tools known by name alone")
NAMED_TOOLS_ERROR_WITH_PEERS = Prior(0.25, f"{_CHECKED}, where others of their server have a size")
DEFINED_TOOL_DEVIATION = Prior(0.08, f"{_GUESS} at how far one tool is from its estimate")
NAMED_TOOL_DEVIATION = Prior(0.6, f"{_GUESS} at how far one tool is from the mean")
NAMED_TOOL_OVER_MEAN = RangedPrior(1, 0.25, 2.5, _GUESS)
DESCRIPTION_SHARE = Prior(0.15, "a low guess, for a definition that the log lacks")
PROVIDERS_TOOL_TOKENS = RangedPrior(0, 0, 2500, f"{_GUESS}: no log holds the definition of a provider's own tool")

# Bridges.
BRIDGE_TOKENS = Prior(170, "the two definitions of FastMCP 4.2.12, by the estimate for definitions")
BRIDGE_EXTRA_TOOLS = RangedPrior(3, 1, 4, "FastMCP returns five results wherever that many share a word with the query")
RESULT_TEXT_ERROR = Prior(0.4, f"{_GUESS} at how far a tool's text in a result is from the size of its definition")

# Money and effort.
REPLAY_ERROR = Prior(0.15, "the simulator: of what a change moves in a bill, since no log shows the cache's state")
UNPRICED_INPUT_USD_PER_MTOK = Prior(3, "the list price of a mid-range model")
UNPRICED_OUTPUT_USD_PER_MTOK = Prior(15, "the list price of a mid-range model")
APPROVAL_SECONDS = Prior(10, f"{_GUESS} at reading a permission prompt and allowing a renamed tool for good")
