import json
import subprocess
from dataclasses import replace

import pytest

from tests.support.monitoring import DASHBOARDS, IDLE, Scrape, dashboards, interpolate, panels, run_rule_tests
from toolpin_dashboards.grafana import dashboard_files
from toolpin_dashboards.grafana.promql import difference
from toolpin_dashboards.metrics import Metrics

NPM_PACKAGES = {"@grafana/schema": "13.2.3", "typescript": "7.1.2"}
PANEL_TYPES = {"timeseries": "TimeSeries", "stat": "Stat", "table": "Table", "bargauge": "BarGauge"}
FIELD_TYPES = {"timeseries": "GraphFieldConfig", "table": "TableFieldOptions"}

# JSON has plain strings where the schema has string enums.
PRELUDE = """
import type * as schema from "@grafana/schema";
type Json<T> = T extends string ? `${T}` : T extends (infer U)[] ? Json<U>[]
    : T extends object ? { [K in keyof T]: Json<T[K]> } : T;
"""


def test_committed_dashboards_are_the_generated_ones():
    committed = {path.name: path.read_text("utf-8") for path in DASHBOARDS.iterdir()}
    stale = committed != dashboard_files()
    assert not stale, "run: python -m toolpin_dashboards.grafana dashboards/grafana/dashboards"


@pytest.mark.parametrize("name", dashboards())
def test_panels_have_a_description_a_unit_and_a_place_of_their_own(name):
    dashboard = dashboards()[name]
    for panel in panels(dashboard):
        assert panel["description"] and panel["fieldConfig"]["defaults"]["unit"], panel["title"]
        assert {part["datasource"]["uid"] for part in [panel, *panel["targets"]]} == {"${datasource}"}
    places = [panel["gridPos"] for panel in dashboard["panels"]]
    cells = [(p["x"] + x, p["y"] + y) for p in places for x in range(p["w"]) for y in range(p["h"])]
    assert sorted(cells) == [(x, y) for x in range(24) for y in range(len(cells) // 24)]
    assert len({panel["id"] for panel in dashboard["panels"]}) == len(places)


@pytest.fixture(scope="module")
def type_errors(program, request):
    """Type-checks dashboards. The npm packages are installed once, into pytest's cache folder."""
    folder = request.config.cache.mkdir("npm-" + "-".join(NPM_PACKAGES.values()))
    tsc = folder / "node_modules/.bin/tsc"
    if not tsc.exists():
        (folder / "package.json").write_text(json.dumps({"dependencies": NPM_PACKAGES}))
        flags = ["--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund"]
        subprocess.run([program("npm"), "install", *flags], cwd=folder, check=True)

    def check(name, boards):
        (folder / f"{name}.ts").write_text(as_typescript(boards), "utf-8")
        flags = ["--noEmit", "--strict", "--skipLibCheck", "--module", "esnext", "--moduleResolution", "bundler"]
        run = subprocess.run([tsc, *flags, f"{name}.ts"], cwd=folder, capture_output=True, text=True)
        return run.stdout + run.stderr or run.returncode or None

    return check


def as_typescript(boards):
    typed = []
    for board in boards:
        # A Prometheus annotation keeps its query in keys that the schema leaves to the data source.
        own_keys = ("expr", "titleFormat", "textFormat", "useValueForTime")
        notes = [{k: v for k, v in note.items() if k not in own_keys} for note in board["annotations"].get("list", [])]
        typed.append(("schema.Dashboard", board | {"annotations": {"list": notes}}))
        for panel in panels(board):
            kind = panel["type"]
            module = f"@grafana/schema/dist/esm/raw/composable/{kind}/panelcfg/x/{PANEL_TYPES[kind]}PanelCfg_types.gen"
            typed.append((f'Partial<import("{module}").Options>', panel["options"]))
            if custom := panel["fieldConfig"]["defaults"].get("custom"):
                typed.append((f"Partial<schema.{FIELD_TYPES[kind]}>", custom))
            for override in panel["fieldConfig"]["overrides"]:
                settings = {setting["id"]: setting["value"] for setting in override["properties"]}
                custom = {key[7:]: settings.pop(key) for key in list(settings) if key.startswith("custom.")}
                typed.append(("schema.FieldConfig", settings))
                typed += [(f"Partial<schema.{FIELD_TYPES[kind]}>", custom)] if custom else []
    lines = [f"const v{n}: Json<{kind}> = {json.dumps(value, indent=1)};" for n, (kind, value) in enumerate(typed)]
    return PRELUDE + "\n".join(lines)


def test_dashboards_type_check_against_grafanas_schema(type_errors):
    assert type_errors("committed", dashboards().values()) is None


def test_the_type_check_catches_a_wrong_type_key_and_enum_value(type_errors):
    board = dashboards()["collector"]
    first, second, third = panels(board)[:3]
    first["gridPos"]["h"] = "tall"
    second["options"]["graphMood"] = "none"
    third["options"]["textMode"] = "loud"
    errors = type_errors("broken", [board])
    assert all(word in errors for word in ("'string' is not assignable to type 'number'", "graphMood", "loud")), errors


def promql_test(series, checks):
    """`checks` are (query, minute, {labels: value})."""
    return {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [
            {
                "expr": query,
                "eval_time": f"{minute}m",
                "exp_samples": [{"labels": labels, "value": value} for labels, value in expected.items()],
            }
            for query, minute, expected in checks
        ],
    }


def test_annotations_mark_a_change_once_and_not_an_agents_arrival(program, tmp_path):
    def series(name, labels):
        return f'toolpin_{name}_info{{instance="one", agent="a", {labels}}}'

    steps = {
        series("strategy", 'current="load_all", recommended="load_all"'): "_ _ 1 1 stale",
        series("strategy", 'current="load_all", recommended="search"'): "_ _ _ _ 1 1 stale",
        series("strategy", 'current="search", recommended="search"'): "_ _ _ _ _ _ 1x5",
        series("pin", 'setup="current", name="old"'): "_ _ _ _ _ _ 1 1 stale",
    }
    minutes = {"Advice changed": 4, "Strategy changed": 6, "Pin added": 6, "Pin dropped": 8}
    notes = {note["name"]: note for note in dashboards()["agent"]["annotations"]["list"][2:]}
    assert notes.keys() == minutes.keys() and all(note["enable"] for note in notes.values())
    checks = [
        (f"count({interpolate(note['expr'], agent='a')})", minute, {"{}": 1} if minute == minutes[name] else {})
        for name, note in notes.items()
        for minute in range(11)
    ]
    run_rule_tests(program("promtool"), tmp_path, [promql_test(steps, checks)], rule_files=())


@pytest.mark.parametrize(
    ("left", "right", "weaker"),
    [("measured", "measured", "measured"), ("measured", "estimated", "estimated"), ("assumed", "estimated", "assumed")],
)
def test_a_difference_has_the_weaker_basis(program, tmp_path, left, right, weaker):
    series = {f'x{{agent="a", basis="{left}"}}': "10", f'y{{agent="a", basis="{right}"}}': "3"}
    check = difference("x", "y"), 0, {f'{{agent="a", basis="{weaker}"}}': 7}
    run_rule_tests(program("promtool"), tmp_path, [promql_test(series, [check])], rule_files=())


def test_the_fleet_shows_a_change_that_is_not_the_lead_cohorts(program, tmp_path):
    lead, other = (f'instance="one", agent="a", model="{model}"' for model in ("big", "small"))
    series = {
        'toolpin_agent_info{instance="one", agent="a"}': "1",
        f'toolpin_cohort_info{{{lead}, current="load_all", recommended="load_all", lead="true"}}': "1",
        f'toolpin_cohort_info{{{other}, current="load_all", recommended="search", lead="false"}}': "1",
        f"toolpin_cohort_change_recommended{{{lead}}}": "0",
        f"toolpin_cohort_change_recommended{{{other}}}": "1",
        f'toolpin_cohort_weekly_saving_usd{{{other}, bound="value", basis="estimated"}}': "4",
    }
    [table] = [each for each in panels(dashboards()["fleet"]) if each["title"] == "Changes by model and environment"]
    advice, saving = (interpolate(target["expr"]) for target in table["targets"][:2])
    checks = [
        (advice, 0, {'{agent="a", model="small", environment="-"}': 0}),
        (saving, 0, {'{agent="a", model="small", environment="-", basis="estimated"}': 4}),
    ]
    run_rule_tests(program("promtool"), tmp_path, [promql_test(series, checks)], rule_files=())


def test_a_cohort_with_no_environment_keeps_a_row_of_its_own(program, tmp_path):
    """Grafana joins rows on the labels that they have, so each query must give both."""
    bare = 'instance="one", agent="a", model="m"'
    series = {
        f"toolpin_cohort_sessions{{{bare}}}": "7",
        f'toolpin_cohort_sessions{{{bare}, environment="staging"}}': "9",
        f'toolpin_cohort_weekly_saving_usd{{{bare}, bound="value"}}': "4",
    }
    [table] = [each for each in panels(dashboards()["agent"]) if each["title"] == "Advice for each cohort"]
    sessions, *_, saving = (interpolate(target["expr"], agent="a") for target in table["targets"])
    checks = [
        (sessions, 0, {'{model="m", environment="-"}': 7, '{model="m", environment="staging"}': 9}),
        (saving, 0, {'{model="m", environment="-"}': 4}),
    ]
    run_rule_tests(program("promtool"), tmp_path, [promql_test(series, checks)], rule_files=())


def test_a_change_is_marked_at_its_own_moment_and_savings_follow_the_chosen_team(program, tmp_path):
    own = 'instance="one", agent="a"'
    series = {
        f'toolpin_change_timestamp_seconds{{{own}, change="good", what="Pins"}}': "1000",
        f'toolpin_change_timestamp_seconds{{{own}, change="bad", what="Release"}}': "2000",
        f'toolpin_change_info{{{own}, change="bad", status="worse"}}': "1",
        'toolpin_fleet_saved_usd{instance="one", bound="value"}': "30",
        'toolpin_team_saved_usd{instance="one", team="care", bound="value"}': "10",
    }
    plain, worse = dashboards()["agent"]["annotations"]["list"][:2]
    [saved] = [each["targets"][0]["expr"] for each in panels(dashboards()["fleet"]) if each["title"] == "Saved so far"]
    checks = [
        (interpolate(plain["expr"], agent="a"), 0, {'{agent="a", change="good", what="Pins"}': 1_000_000}),
        (interpolate(worse["expr"], agent="a"), 0, {'{agent="a", change="bad", what="Release"}': 2_000_000}),
        (interpolate(saved), 0, {"{}": 30}),
        (interpolate(saved, team="care"), 0, {"{}": 10}),
    ]
    assert plain["useValueForTime"] and worse["useValueForTime"]
    run_rule_tests(program("promtool"), tmp_path, [promql_test(series, checks)], rule_files=())


def test_every_metric_of_the_service_has_a_panel():
    known = {name: 1 for name, value in vars(IDLE).items() if value is None} | {"public_url": "https://toolpin.example"}
    names = {sample.name for sample in Scrape.of(Metrics(), replace(IDLE, **known)).samples}
    queries = json.dumps(dashboards())
    assert [name for name in names if name.startswith("toolpin_") and f"{name}{{" not in queries] == []
