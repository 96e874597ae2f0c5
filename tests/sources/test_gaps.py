"""What the result says about a source that lacks something."""

import pytest

from tests.support.spans import EPOCH, linked
from tests.support.stored import batch_of, record
from toolpin_analysis.counts.gaps import find_gaps
from toolpin_collector.records import Call, Catalog, Definition, Entry, Search

DEFINITION = Definition.of("a", "Does a.", {"type": "object"})


def gaps(entry=None, **changes):
    batch = batch_of()
    entry = entry or Entry("a", definition=DEFINITION.id, deferred=False)
    whole = {
        "session": "s",
        "start": EPOCH,
        "latency": 1,
        "uncached": 100,
        "calls": [Call("a")],
        "model": "claude-opus-5",
    }
    whole["catalog"] = batch.add_catalog(Catalog.of([entry]), [DEFINITION])
    batch.add(record(1, **(whole | changes)))
    return {gap.code: gap.remedy for gap in find_gaps(linked(batch))}


def test_a_complete_log_has_no_gaps():
    assert gaps() == {}


@pytest.mark.parametrize(
    ("changes", "code", "setting"),
    [
        ({"uncached": None, "api": "chat"}, "usage", "include_usage"),
        ({"uncached": None, "host": "copilot"}, "usage", "COPILOT_OTEL_FILE_EXPORTER_PATH"),
        ({"latency": None}, "latency", "latency_ms"),
        ({"latency": None, "host": "claude-code"}, "latency", "CLAUDE_CODE_ENABLE_TELEMETRY=1"),
        ({"session": None, "source": "litellm"}, "sessions", "x-litellm-session-id"),
        (
            {"entry": Entry("a", unit="server", server="s", deferred=False), "host": "codex"},
            "definitions",
            "toolpin catalog ~/.codex/config.toml",
        ),
        ({"entry": Entry("a", definition=DEFINITION.id)}, "defer_flag", "loads_all = true"),
        ({"searches": [Search(True)], "source": "litellm"}, "search_results", "also sends prompts"),
        ({"gaps": ["attributes_dropped"]}, "attributes_dropped", "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"),
        ({"gaps": ["mcp_names_hidden"], "host": "claude-code"}, "mcp_names_hidden", "OTEL_LOG_TOOL_DETAILS=1. Warning"),
        ({"gaps": ["calls_hidden"]}, "calls_hidden", "No setting"),
    ],
)
def test_each_lack_gives_one_gap_with_its_setting(changes, code, setting):
    found = gaps(**changes)
    assert list(found) == [code]
    assert setting in found[code]


def test_a_failed_request_is_not_missing_its_usage():
    assert gaps(error="other", uncached=None, latency=None) == {}
