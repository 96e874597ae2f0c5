"""What is known of providers, models, APIs and clients is data, and only `platforms/` and `configs/` name one."""

import ast
import re
from pathlib import Path
from typing import get_args

import pytest

import toolpin_analysis
from tests.support.scripted import Script
from toolpin_analysis.platforms import model_of, models, profile_of
from toolpin_analysis.platforms.tokenizers import DEFINITION_RATES
from toolpin_collector import records

NAMES = {*get_args(records.Host), *get_args(records.Api), *DEFINITION_RATES} - {"api", "other"}
VENDOR = re.compile(
    r"anthropic|openai|bedrock|vertex|azure|litellm|langchain|claude|codex|copilot|gpt|sonnet|haiku|opus"
)
ROUTE_FIELDS = {"host", "provider", "platform", "api", "model", "framework"}
MANY = {f"tool_{n:02}": 700 for n in range(50)}


def named_in(source):
    """Lines that hold a name as a value, or compare a part of the route with a text. Sentences may name anyone."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Constant) and isinstance(text := node.value, str) and " " not in text:
            if text in NAMES or VENDOR.search(text):
                yield node.lineno
        elif isinstance(node, ast.Attribute) and node.attr.isupper() and VENDOR.search(node.attr.lower()):
            yield node.lineno
        elif isinstance(node, ast.Compare):
            sides = [node.left, *node.comparators]
            written = [part for side in sides for part in getattr(side, "elts", [side])]
            on_route = any(getattr(side, "attr", getattr(side, "id", None)) in ROUTE_FIELDS for side in sides)
            if on_route and any(isinstance(getattr(part, "value", None), str) for part in written):
                yield node.lineno


@pytest.mark.parametrize(
    "line",
    [
        'evidence.host != "api"',
        'provider in ("acme", "other")',
        'model.startswith("gpt-")',
        'RULES = {"converse": 1}',
        "family == tokenizers.OPENAI",
    ],
)
def test_the_check_sees_a_branch(line):
    assert list(named_in(line))


def test_no_other_analysis_code_names_a_provider_model_api_or_client():
    root = Path(toolpin_analysis.__file__).parent
    files = [path for path in root.rglob("*.py") if path.relative_to(root).parts[0] not in ("platforms", "configs")]
    assert len(files) > 50
    assert [f"{path.relative_to(root)}:{line}" for path in files for line in named_in(path.read_text())] == []


def loading_everything(**fields):
    script = Script(MANY, **fields)
    for _ in range(20):
        script.session(["tool_00"], ["tool_01"])
    return script


def outcome(script, **policy):
    verdict = script.recommend(**policy).verdict
    return verdict.strategy, verdict.change, verdict.reasons[0].code


@pytest.fixture
def fresh_profiles():
    yield
    model_of.cache_clear()
    profile_of.cache_clear()


def test_the_row_in_the_manual_adds_a_model(monkeypatch, request, fresh_profiles):
    page = (request.config.rootpath / "docs" / "architecture.md").read_text()
    row = eval(re.search(r"^Model\(.*\)$", page, re.MULTILINE)[0], vars(models))
    monkeypatch.setattr(models, "MODELS", (row, *models.MODELS))
    assert outcome(loading_everything(model="acme-2.1-large")) == ("search", True, "beats_current")
    assert outcome(loading_everything(model="acme-1.5")) == ("load_all", False, "search_unknown")


@pytest.mark.parametrize(
    ("api", "model", "searches"),
    [
        ("responses", "gpt-5-4", True),
        ("responses", "eastus2-gpt-5.4-mini", True),
        ("responses", "gpt-5.4-nano-2026-03-17", False),
        ("responses", "gpt-5.2", False),
        ("responses", "support-prod", None),
        ("responses", "claude-opus-5", None),
        ("messages", "eu.anthropic.claude-haiku-4-5-20251001-v1:0", True),
        ("messages", "claude-opus-4-1@20250805", False),
        ("messages", "kimi-k3", None),
        ("messages", None, None),
    ],
)
def test_which_models_search(api, model, searches):
    assert profile_of("api", None, api, model).searches is searches


def test_an_unknown_model_gets_no_switch_until_the_setting_says_that_it_searches():
    script = loading_everything(model="kimi-k3")
    assert outcome(script) == ("load_all", False, "search_unknown")
    assert "supports_search = true" in script.recommend().verdict.reasons[0].text
    assert outcome(script, supports_search=True) == ("search", True, "beats_current")


def test_the_setting_outranks_the_table():
    assert outcome(loading_everything(), supports_search=False) == ("load_all", False, "search_unsupported")


@pytest.mark.parametrize(
    ("model", "error", "expected"),
    [
        ("kimi-k3", None, ("search", True, "beats_current")),
        ("kimi-k3", "other", ("load_all", False, "search_unknown")),
        ("claude-opus-5", "search_unsupported", ("load_all", False, "search_unsupported")),
    ],
)
def test_a_trial_of_search_outranks_the_table(model, error, expected):
    script = Script(MANY, pins=[], model=model)
    script.request(error=error, finds=None if error else ["tool_00"], uncached=2000, output=50)
    script.set_up(None)
    for _ in range(20):
        script.session(["tool_00"], ["tool_01"])
    assert outcome(script) == expected
