"""The size of one definition, from its text alone."""

from toolpin_analysis.platforms import tokenizers
from toolpin_collector.records import Definition


def definition_tokens(definition: Definition | None, family: str) -> float:
    """A tool's examples count too. A tool with no definition has no tokens."""
    if definition is None:
        return 0
    own = tokenizers.estimate_definition(definition.name, definition.description, definition.parameters, family)
    return own + tokenizers.estimate_examples(definition.examples, family)
