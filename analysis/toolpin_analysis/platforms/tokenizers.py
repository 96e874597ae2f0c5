"""Token counts without a tokenizer: linear in characters and punctuation, for each family of models.

`benchmarks/definition_tokens.py` fits the coefficients and measures the errors.
"""

import re
import string
from typing import NamedTuple

CLAUDE = "claude"
"""Claude 4.7 and later."""
OLDER_CLAUDE = "older_claude"
OPENAI = "openai"
OTHER = "other"


class Rates(NamedTuple):
    """Tokens for each byte of UTF-8, and extra tokens for each punctuation mark."""

    byte: float
    mark: float


DEFINITION_RATES = {
    CLAUDE: Rates(0.319, 0.388),
    OLDER_CLAUDE: Rates(0.188, 0.455),
    OPENAI: Rates(0.207, 0.599),
    # Open models mostly see the JSON itself, through a vocabulary like o200k.
    OTHER: Rates(0.203, 0.130),
}
TEXT_RATES = {
    # Older Claude's rates and 30%, which is Anthropic's figure for the new tokenizer.
    CLAUDE: Rates(0.267, 0.865),
    OLDER_CLAUDE: Rates(0.205, 0.665),
    OPENAI: Rates(0.188, 0.610),
    OTHER: Rates(0.188, 0.610),
}
# From the held-out errors in docs/accuracy.md. Nothing could be counted for OTHER, so its figure is a guess.
_RELATIVE_ERRORS = {CLAUDE: 0.10, OLDER_CLAUDE: 0.30, OPENAI: 0.35, OTHER: 0.45}
# What is left of recorded first prompts once the rest is counted. OTHER is a guess.
_SEARCH_TOOL_TOKENS = {CLAUDE: 355.0, OLDER_CLAUDE: 205.0, OPENAI: 340.0, OTHER: 300.0}

# A tool known only by name: the mean over the 522 tools of 30 public MCP servers, by the rates above. Each tool counts
# once and not each server, because the servers with the longest definitions have few of them.
ASSUMED_TOOL_TOKENS = {CLAUDE: 360.0, OLDER_CLAUDE: 250.0, OPENAI: 175.0, OTHER: 210.0}

_MARKS = string.punctuation.encode()
# OpenAI shows the model a signature in place of the schema, so the schema's own vocabulary costs nothing.
_SCHEMA_SYNTAX = re.compile(
    r'"required":\[[^\]]*\]|"additionalProperties":\w+|"(?:\$schema|title)":"[^"]*"|"type":"object"'
    r'|"(?:type|description|properties|items|enum|anyOf)":|"'
)


def estimate_definition(name: str, description: str | None, parameters: str | None, family: str) -> float:
    """Tokens that one loaded tool adds to a prompt. `parameters` is its input schema as compact JSON."""
    return _tokens(definition_text(name, description, parameters, family), DEFINITION_RATES[family])


def estimate_measured(size: tuple[int, int], family: str) -> float:
    """Tokens of a definition of which only the bytes and punctuation marks are known."""
    rates = DEFINITION_RATES[family]
    return rates.byte * size[0] + rates.mark * size[1]


def estimate_examples(examples: str | None, family: str) -> float:
    """Tokens that a tool's `input_examples`, as compact JSON, add to its definition."""
    return _tokens(examples or "", DEFINITION_RATES[family])


def estimate_text(text: str, family: str) -> float:
    """Tokens of plain text, such as the name and description that a deferred tool leaves visible."""
    return _tokens(text, TEXT_RATES[family])


def relative_error(family: str) -> float:
    """Half the width of a 90% range for a catalog's total, as a share of the estimate."""
    return _RELATIVE_ERRORS[family]


def search_tool_tokens(family: str) -> float:
    """Tokens that the provider's hosted search tool adds to every prompt."""
    return _SEARCH_TOOL_TOKENS[family]


def definition_text(name: str, description: str | None, parameters: str | None, family: str) -> str:
    """Roughly the text that the provider puts in the prompt for a tool."""
    if family == OPENAI:
        return f"{name} {description or ''} {_SCHEMA_SYNTAX.sub('', parameters or '')}"
    return f'{{"name":"{name}","description":"{description or ""}","input_schema":{parameters or "{}"}}}'


def measure(text: str) -> tuple[int, int]:
    """Bytes and punctuation marks. Bytes, because scripts that need more of them also need more tokens."""
    data = text.encode(errors="replace")
    return len(data), len(data) - len(data.translate(None, _MARKS))


def _tokens(text: str, rates: Rates) -> float:
    size, marks = measure(text)
    return rates.byte * size + rates.mark * marks
