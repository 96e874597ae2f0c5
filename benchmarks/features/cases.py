"""Every case. Those of one input run in this order, so the ones that change the server's store come last."""

from benchmarks.features.kinds import Command, FreshCommand, Mail, Request, Serving
from toolpin.views.pages.agent_tabs import TABS

_PAGE_SECONDS = 0.5
_TRYING, _SEARCHING = "support-assistant", "incident-responder"
_PIN = "mcp__monitor__search_log"
_EVERY_FEATURE = "".join(
    rf'(?=.*"{key}": ?{opening})'
    for key, opening in {"bridge": r"\{"}.items()
    | dict.fromkeys(("changes", "experiments", "needs", "tasks"), r"\[\s*\{").items()
)
_APPLY = "toolpin apply ../transcripts --catalog my-git=../git.json --yes"
_CHECK = "toolpin check ../new.json --against ../old.json"
_COUNT = "toolpin sql 'SELECT agent, count(*) FROM requests GROUP BY agent ORDER BY agent'"
_STORED = r'"accepted":[1-9]'


def _page(input, address, expect="</html>"):
    return Request(input, f"GET {address}", expect, _PAGE_SECONDS)


def _pages(input):
    return [
        _page(input, "/"),
        _page(input, "/?sort=cost_usd&q=e&every=1"),
        *(_page(input, f"/agent?name={{agent}}&section={tab}") for tab in TABS),
        _page(input, "/tools"),
        _page(input, "/tools?agent={agent}"),
        _page(input, "/tools?server={server}"),
        _page(input, "/tool?name={tool}"),
        _page(input, "/tool?name={tool}&agent={agent}"),
        _page(input, "/session"),
        _page(input, "/session?id={session}"),
        _page(input, "/reports"),
        Request(input, "GET /report", "</html>", once=True),
        _page(input, "/report?format=html"),  # This is the same report, seen again.
        Request(input, "GET /whatif?name={agent}&strategy=search&{pins}", "What if"),
    ]


def _reading(input):
    """What a server is asked about any kind of traffic."""
    return [
        Serving(input, "toolpin serve", "Made the report"),
        *_pages(input),
        Request(input, "GET /report?details=true", "</html>", once=True),
        Request(input, "GET /report?format=md", "^# ", once=True),
        Mail(input, "mail as text", "attached"),
        Mail(input, "mail as HTML", "</html>", as_html=True),
        Request(input, "GET /metrics", "toolpin_agent_info"),
        Request(input, "GET /v1/recommendations", '"verdict"'),
        Request(input, "GET /v1/changes", '"agents"'),
        Request(input, "GET /v1/history?agent={agent}", '"history"'),
    ]


def _sessions(input="sessions"):
    def command(line, expect, **more):
        return Command(input, f"toolpin {line}", expect, **more)

    def experiment(action, expect):
        return command(f"experiment {action} --agent {_TRYING}", expect)

    def once(line, expect, body=None):
        return Request(input, line, expect, body=body, once=True)

    return [
        command("analyze ../log.jsonl", _SEARCHING),
        command("import ../log.jsonl --db new.duckdb", "requests"),
        command("recommend --json", f"(?s)^{_EVERY_FEATURE}"),
        command("recommend --parquet exported", _SEARCHING, before="toolpin export exported"),
        command(f"whatif --agent {_SEARCHING} --pin {_PIN}", "current setup"),
        command("report", "Wrote"),
        command(f"tools --agent {_SEARCHING}", _PIN),
        command(f"searches --agent {_SEARCHING}", "oncall"),
        command("changes --details", "list_pod"),
        Command(input, _COUNT, _SEARCHING),
        command(f"config --agent {_SEARCHING}", _PIN),
        command(f"experiment start --agent {_SEARCHING} --pin {_PIN}", "10%"),
        experiment("status", "pin-five-tools"),
        experiment("list", "pin-five-tools"),
        experiment("share --share 50%", "50%"),
        experiment("stop", "stopped"),
        experiment("promote --force", "promoted"),
        command("compare ../control.jsonl ../treatment.jsonl", "(?i)treatment"),
        command("export exported", "Added [1-9]"),
        command("export exported --tables", "sessions.parquet"),
        command("backup copy.duckdb", "Wrote"),
        command("prune --keep-days 14", "Deleted [1-9]"),
        command("agent rename depot warehouse", "Renamed"),
        command("agent delete depot --yes", "Deleted 1"),
        *_reading(input),
        _page(input, "/docs"),
        _page(input, "/runbook"),
        _page(input, "/page.js", "function|=>"),
        _page(input, "/sign-in", r"^\./$"),
        Request(input, "GET /openapi.json", '"paths"'),
        Request(input, "GET /healthz", "ok"),
        Request(input, "GET /readyz", "ok"),
        command("recommend --url {url}", _SEARCHING),
        once("GET /?since={fortnight}", _SEARCHING),
        Request(input, "GET /v1/whatif?agent={agent}&strategy=load_all", '"proposed"'),
        once("GET /v1/demands", _PIN),
        once("GET /v1/tables", "sessions.parquet"),
        once("GET /v1/report", '"todo"'),
        once("GET /v1/backup", "DUCK"),
        once("GET /v1/export", "PAR1"),
        once("POST /v1/analyses", '"verdict"'),
        once("POST /analyse", r"\./", "back="),
        Request(input, f"GET /v1/assignments?agent={_TRYING}", "pin-five-tools"),
        Request(input, "GET /v1/experiments", "pin-five-tools"),
        once(f"GET /v1/experiments/status?agent={_TRYING}", '"treatment"'),
        once(f"POST /v1/experiments/share?agent={_TRYING}&share=0.5", '"share":0.5'),
        once(f"POST /v1/experiments/promote?agent={_TRYING}&force=true", "promoted"),
        once(f"POST /v1/experiments/stop?agent={_TRYING}", "stopped"),
        once("POST /v1/experiments", "running", f'{{"agent": "{_SEARCHING}", "pins": ["{_PIN}"]}}'),
        once("POST /experiment", "#experiment", "agent=task-router&action=start&strategy=load_all"),
        once("POST /v1/agents/rename?agent=depot&to=warehouse", "warehouse"),
        once("DELETE /v1/agents?agent=warehouse", "warehouse"),
        once("POST /v1/prune?before={fortnight}", '"deleted":[1-9]'),
    ]


def _agents(input="agents"):
    return [
        Command(input, _COUNT, "agent-0"),
        Command(input, "toolpin agent delete 'agent-*1' --yes", "Deleted [1-9]"),
        *_reading(input),
        Command(input, "toolpin export --csv verdicts.csv --url {url}", "Wrote [1-9]"),
        Command(input, "toolpin tools --url {url}", "mcp__"),
        Command(input, "toolpin changes --url {url}", "(?i)change"),
    ]


def _one_agent(input):
    return [
        Command(input, "toolpin recommend --details", "desk"),
        Command(input, _COUNT, "desk"),
    ]


def _bodies(input="bodies"):
    return [
        *(Request(input, f"POST /v1/{name}", _STORED, body=name) for name in ("exchanges", "records", "litellm")),
        Request(input, "POST /v1/outcomes", r'"outcomes":[1-9]', body="outcomes"),
        *(Request(input, f"POST /v1/{name}", r"^\{\}$", body=name) for name in ("traces", "logs", "metrics")),
        # An OTLP answer does not say what was stored.
        Request(input, "DELETE /v1/agents?agent=logged&agent=traced&dry_run=true", '"logged","traced"'),
    ]


CASES = [
    *_sessions(),
    *_agents(),
    *_one_agent("tools"),
    Command("tools", "toolpin changes --details", "was: Reworded"),
    Command("tools", _CHECK, "(?i)lost|removed", status=3),
    Command("tools", "toolpin catalog .mcp.json --yes", "Stored [1-9]"),
    *_reading("tools"),
    *_one_agent("searches"),
    Command("searches", "toolpin searches --url {url}", "desk"),
    Command("searches", _CHECK, "(?i)lost|removed", status=3),
    *_reading("searches"),
    *_one_agent("length"),
    *_reading("length"),
    Command("transcripts", "toolpin analyze ../transcripts", "sessions"),
    Command("transcripts", _APPLY, "my-git"),
    Command("transcripts", "toolpin apply --undo", "mcp.json", before=_APPLY),
    *_bodies(),
    FreshCommand("fresh", "toolpin --help", "Usage", most_seconds=0.3),
    FreshCommand("fresh", "toolpin demo", _SEARCHING),
    Serving("fresh", "toolpin demo --serve", "Serving"),
    Request("fresh", "GET /whatif?name={agent}&strategy=search&{pins}", "What if", most_at_worst=0.5),
    Serving("million", "toolpin serve", "Made the report"),
    *_pages("million"),
]
