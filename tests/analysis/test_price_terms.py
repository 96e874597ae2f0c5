"""Tier, speed, region, cache lifetime and fees, from each source to a bill that is worked out by hand."""

import pytest

from tests.support import spans
from tests.support.client_logs import codex_item, codex_line, codex_usage
from tests.support.exchanges import chat, messages, read, read_log, responses
from toolpin.run.pipeline import analyze_exchanges
from toolpin_analysis.counts.gaps import find_gaps
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.replay.forecast import forecast_for

USAGE = {"input_tokens": 20_000, "output_tokens": 1000}
SONNET, OPUS, GPT = 0.06 + 0.015, 0.1 + 0.025, 0.05 + 0.015  # for that usage
PROFILE = "arn:aws:bedrock:eu-west-1:1:application-inference-profile/x7"


def figures(batch, **policy):
    assert batch.rejected == []
    return forecast_for(spans.linked(batch), Policy(**policy)).figures(None)


def bill(batch, **policy):
    return pytest.approx(figures(batch, **policy).cost_usd.value)


def claude(usage=None, answered_as="claude-sonnet-4-6", **request):
    entry = messages(usage=USAGE | (usage or {}), **request)
    entry["response"]["model"] = answered_as
    return entry


@pytest.mark.parametrize(
    ("entry", "usd"),
    [
        (claude({"inference_geo": "us"}), 1.1 * SONNET),
        (claude({"inference_geo": "global"}), SONNET),
        (claude({"inference_geo": "not_available"}), SONNET),
        (claude({"inference_geo": "us", "service_tier": "batch"}), 1.1 * SONNET / 2),
        (claude(model="eu.anthropic.claude-sonnet-4-6"), 1.1 * SONNET),
        (claude(model="eu.anthropic.claude-sonnet-4-6", answered_as=None), 1.1 * SONNET),
        (claude(model="global.anthropic.claude-sonnet-4-6"), SONNET),
        (claude({"server_tool_use": {"web_search_requests": 3}, "service_tier": "batch"}), SONNET / 2 + 0.03),
        (claude(answered_as="claude-opus-4-8", speed="fast"), 2 * OPUS),
        (claude({"speed": "standard"}, answered_as="claude-opus-4-8", speed="fast"), OPUS),
        (responses(usage=USAGE, service_tier="flex"), GPT / 2),
        (responses([{"type": "web_search_call", "id": "w"}, {"type": "file_search_call"}], usage=USAGE), GPT + 0.0125),
    ],
)
def test_an_exchange(entry, usd):
    assert bill(read(entry)) == usd


def test_the_tier_that_was_served_beats_the_one_asked_for():
    entry = responses(usage=USAGE, service_tier="priority")
    entry["response"]["service_tier"] = "default"
    assert bill(read(entry)) == GPT


@pytest.mark.parametrize(
    ("more", "usd"),
    [
        ({"gen_ai.openai.response.service_tier": "flex"}, GPT / 2),
        ({"openai.request.service_tier": "priority"}, 2 * GPT),
        ({"openai.request.service_tier": "priority", "openai.response.service_tier": "default"}, GPT),
        ({"llm.invocation_parameters": '{"service_tier": "flex"}'}, GPT / 2),
    ],
)
def test_a_span(more, usd):
    call = spans.chat(20_000, 1000, **{"gen_ai.request.model": "gpt-5.4", **more})
    assert bill(spans.read(spans.traces(spans.span("call", 0, 1, call)))) == usd


@pytest.mark.parametrize(
    ("more", "usd"),
    [
        ({"model": "claude-opus-4-8[1m]"}, OPUS),
        ({"speed": "fast"}, 2 * OPUS),
        ({"speed": "normal"}, OPUS),
        ({"cache_creation_tokens": 3000, "cache_creation_1h_tokens": 1000}, OPUS + 0.002 * 6.25 + 0.001 * 10),
    ],
)
def test_a_claude_code_event(more, usd):
    event = spans.event(5, {"session.id": "s", "model": "claude-opus-4-8", **USAGE, **more}, "claude_code.api_request")
    assert bill(spans.read(spans.logs(event))) == usd


def test_codex_keeps_its_tier_until_the_settings_change(tmp_path):
    lines = [codex_line(0, "session_meta", id="s"), codex_line(0, "turn_context", model="gpt-5.4")]
    for second, settings in ((1, {"service_tier": "priority"}), (3, None), (5, {})):
        if settings is not None:
            lines.append(codex_line(second, "event_msg", type="thread_settings_applied", thread_settings=settings))
        lines += [codex_item(second, "message", role="assistant"), codex_usage(second + 1, second * 1000, 1000)]
    assert [record.tier for record in read_log(tmp_path, lines).records] == ["priority", "priority", None]


def test_counts_that_miss_their_total_are_never_measured():
    for total, basis in ((1100, "measured"), (9000, "estimated")):
        batch = read(chat({"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": total}))
        found = figures(batch)
        assert (found.cost_usd.basis, found.first_prompt_tokens.basis) == (basis, basis)
    assert "counts_disagree" in [gap.code for gap in find_gaps(spans.linked(batch))]


def test_the_multiplier_changes_list_prices_and_not_the_users_own():
    batch = read(claude({"server_tool_use": {"web_search_requests": 1}}))
    assert bill(batch, price_multiplier=0.8) == 0.8 * (SONNET + 0.01)
    assert bill(batch, price_multiplier=0.8, prices={"claude-sonnet-4-6": {"input": 1, "output": 2}}) == 0.022 + 0.01


def test_an_opaque_id_is_given_its_model_and_stray_keys_are_named():
    own = {"input": 1, "output": 1}
    policy = Policy(
        models={PROFILE: "claude-sonnet-4-6", "gone": "gpt-5.4"},
        prices={"claude-sonet-4-6": own, "advisor-1": own},
        agents={"default": {"price_multiplier": 2}},
    )
    advised = messages(usage=USAGE | {"iterations": [USAGE | {"type": "advisor_message", "model": "advisor-1"}]})
    result = analyze_exchanges(
        [claude(model=PROFILE, answered_as=None, response_id="msg_2"), advised | {"agent": "other"}], policy
    )
    cohort = result.named("default")[0].lead
    assert (cohort.model, cohort.strategies.current.cost_usd.value) == ("claude-sonnet-4-6", pytest.approx(2 * SONNET))
    assert result.notes == [
        'prices."claude-sonet-4-6" in the settings matches no model in the traffic, so it does nothing. '
        "Did you mean claude-sonnet-4-6?",
        'models."gone" in the settings matches no model in the traffic, so it does nothing.',
    ]
