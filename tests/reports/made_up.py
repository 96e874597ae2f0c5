"""Results written by hand, so that a test knows every figure that a report should show."""

from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from toolpin_analysis.model.activity import Activity
from toolpin_analysis.model.advice import (
    Config,
    ConfigFile,
    CurvePoint,
    Guidance,
    Reason,
    Saving,
    SetupFigures,
    Strategies,
    Verdict,
)
from toolpin_analysis.model.changes import BeforeAndAfter, Change, FallenUse, SetupGroup
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.model.findings import Finding, Gap
from toolpin_analysis.model.result import AgentResult, CohortResult, Result
from toolpin_analysis.model.usage import SearchUse, Tokens, ToolUse

NOW = datetime(2026, 12, 21, 9, tzinfo=UTC)
SCRIPT = "<script>alert(1)</script>"
KOREAN = "날씨_조회"
AWKWARD_AGENT = "../지원 <b>&?#"
SCORE = 7777.0
OF_AN_AGENT = AgentResult.__struct_fields__


def about(value, basis="measured"):
    return Figure(value, *sorted((value * 0.8, value * 1.2)), basis)


def outlook(definitions, cost, searches, basis="estimated"):
    timing = "assumed" if searches and basis == "estimated" else "measured"
    sizes = (about(value, basis) for value in (definitions + 2000, definitions, cost, searches))
    return SetupFigures(*sizes, about(searches * 3.5, timing))


def saving(usd, seconds=-7200.0, tokens=5e7):
    return Saving(about(usd, "estimated"), about(seconds, "assumed"), about(tokens), about(SCORE))


def cohort(name="support", team=None, gain=120.0, tools=("get_ticket", "reply", "refund"), verdict=None, **fields):
    """By default it loads all of its tools, and should search with the first two pinned."""
    pins, unit = list(tools[:2]), "server" if "servers" in (verdict or {}) else "tool"
    uses = [
        ToolUse(tool, 90 // rank, 90 // rank, about(700), 0, False, True, "function", unit, "desk", tool)
        for rank, tool in enumerate(tools, start=1)
    ]
    advice = Verdict("search", True, pins, None, [], "Search pays here.", "load_all", [], None, 0.04, None)
    everything = outlook(28000, 0.42, 0, "measured")
    file = ConfigFile(None, "python", f"PINNED = {pins!r}\nDEFER = True\n")
    made = CohortResult(
        agent=name,
        team=team,
        host="api",
        provider="anthropic",
        api="messages",
        model="claude-sonnet-4-6",
        first_seen=NOW - timedelta(days=27),
        last_seen=NOW - timedelta(hours=2),
        sessions=100,
        requests=640,
        replayed_sessions=100,
        tokens=Tokens(1000, 2000, 300, 400),
        tools=uses,
        most_used=list(tools),
        search=SearchUse(0, 0, 0, None, None, 0),
        strategies=Strategies(everything, everything, outlook(3000, 0.33, 2), outlook(4400, 0.3, 0.5)),
        guidance=Guidance("search", [Reason("tokens", "The definitions take over 10,000 tokens.")]),
        verdict=replace(advice, **verdict or {}),
        saving=saving(0.12, -1.8, 150_000),
        weekly_saving=saving(gain),
        worth_alerting=True,
        curve=[CurvePoint(n, pins[:n], 3000 + 700 * n, 7 / (1 + 1.5 * n), 0.3) for n in range(21)],
        activity=Activity(),
        findings=[Finding("oversized", f"{tools[-1]} is large.", [tools[-1]], "Shorten it.", cost=saving(0.01, 0, 90))],
        gaps=[Gap("no_latency", "No latency is logged.", "Search time is assumed.", "Use the exporter.")],
        configs=[Config("anthropic", "python", file.text, ["Keep the order stable."], [file])],
    )
    if not made.verdict.change:
        made = replace(made, saving=None, weekly_saving=None, worth_alerting=False)
    return replace(made, **fields)


def agent(*arguments, **fields):
    """With one cohort, which is made of the same arguments."""
    own = {
        key: fields.pop(key) for key in list(fields) if key in set(OF_AN_AGENT) - set(CohortResult.__struct_fields__)
    }
    return agent_of(cohort(*arguments, **fields), **own)


def agent_of(*cohorts, **fields):
    """Its counts are the first cohort's."""
    shown = {key: getattr(cohorts[0], key) for key in OF_AN_AGENT if hasattr(cohorts[0], key)}
    return AgentResult(**shown | {"cohorts": list(cohorts)} | fields)


def worked():
    seen = {"model": "claude-sonnet-4-6", "sessions": 50, "share": 0.5, "first_seen": NOW, "last_seen": NOW}
    groups = [
        SetupGroup(label="load all", role="before", strategy="load_all", pins=[], recent_share=0, **seen),
        SetupGroup(label="search with 1 pin", role="after", strategy="search", pins=["reply"], recent_share=1, **seen),
    ]
    figures = {"before": about(0.42), "after": about(0.31), "saving": about(0.11)}
    cost = BeforeAndAfter(
        code="cost_usd", label="cost", unit="usd", predicted_saving=about(0.12, "estimated"), **figures
    )
    fallen = FallenUse(tool="refund", sessions_before=20, sessions_after=2, share_before=0.4, share_after=0.04)
    return Change(
        id="20261201-5e7a01",
        at=NOW,
        kind="setup",
        model="claude-sonnet-4-6",
        status="worked",
        what="From load all to search with 1 pin",
        summary="From load all to search with 1 pin: worked.",
        text="A session now costs a quarter less.",
        groups=groups,
        measures=[cost],
        fallen_use=[fallen],
        as_advised=True,
    )


def result(*agents, **fields):
    return Result(analyzed_at=NOW, agents=list(agents), **fields)
