"""The ways in which search tools take a query."""

import re

RESULTS_PER_SEARCH = 5  # the default of Anthropic's search tools and of Claude Code's
_BY_NAME = "select:"  # Claude Code and Qwen Code
_PATTERN_SYNTAX = re.compile(r"\.[*+]|\(\?i\)|\\[bwsd]|\w\|\w|^\^")


def names_asked_for(query: str) -> list[str]:
    """The exact names in a query that selects tools by name. Any other query has none."""
    if not query.startswith(_BY_NAME):
        return []
    return [name for part in query.removeprefix(_BY_NAME).split(",") if (name := part.strip())]


def is_pattern(query: str, search_tools: tuple[str, ...] = ()) -> bool:
    """Whether the query is a regular expression. Anthropic's search tool for those says so in its name."""
    only_patterns = bool(search_tools) and all("regex" in name for name in search_tools)
    return only_patterns or bool(_PATTERN_SYNTAX.search(query))
