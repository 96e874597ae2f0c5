import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import definition_tokens
from toolpin_analysis.platforms import model_of, tokenizers
from toolpin_analysis.platforms.tokenizers import CLAUDE, OLDER_CLAUDE, OPENAI, OTHER

FAMILIES = {
    CLAUDE: ["claude-opus-4-7", "claude-opus-4.8", "claude-opus-5", "claude-fable-5[1m]", "claude-sonnet-5-6", "opus"],
    OLDER_CLAUDE: [
        "claude-sonnet-4-6",
        "claude-sonnet-4.6[1m]",
        "claude-sonnet-4-20250514",
        "claude-3-7-sonnet-latest",
        "us.anthropic.claude-opus-4-20250514-v1:0",
        "claude-haiku-4-5@20251001",
    ],
    OPENAI: ["gpt-5.4", "openai/gpt-4o-mini", "o3-mini", "azure/o1", "codex-mini-latest"],
    OTHER: [None, "", "gemini-2.5-pro", "llama-3.1-70b", "mistral-nemo1"],
}


@pytest.mark.parametrize(("family", "model"), [(f, model) for f, models in FAMILIES.items() for model in models])
def test_a_model_has_its_family_in_any_spelling(family, model):
    assert model_of(model).tokenizer == family


@given(st.text(st.characters()), st.sampled_from(list(FAMILIES)))
def test_a_longer_description_costs_more(description, family):
    shorter = tokenizers.estimate_definition("tool", description, None, family)
    assert 0 < shorter < tokenizers.estimate_definition("tool", description + " more", None, family)


def test_openai_is_not_charged_for_schema_keywords():
    bare = '{"type":"object","properties":{"id":{"type":"string"}}}'
    strict = '{"type":"object","properties":{"id":{"title":"Id","type":"string"}},"required":["id"]}'
    assert tokenizers.estimate_definition("get", "", strict, OPENAI) < 20
    assert tokenizers.estimate_definition("get", "", strict, CLAUDE) > 1.2 * tokenizers.estimate_definition(
        "get", "", bare, CLAUDE
    )


def test_counted_catalogs_are_estimated_within_six_percent(real_traffic):
    errors, fitted = definition_tokens.catalog_errors(real_traffic)
    assert np.abs(errors["leave-one-out"]).mean() <= 0.06
    assert tuple(fitted["claude"]) == pytest.approx(tokenizers.DEFINITION_RATES[CLAUDE], abs=0.001)


@pytest.mark.parametrize("family", [OLDER_CLAUDE, OPENAI])
def test_the_stated_error_covers_recorded_usage(real_traffic, family):
    errors, _ = definition_tokens.usage_errors(definition_tokens.openings(real_traffic), family)
    assert np.mean(np.abs(errors[:, 0]) <= tokenizers.relative_error(family)) >= 0.8
