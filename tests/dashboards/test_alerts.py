"""`promtool test rules` on the committed rules. In a series, `a|b` is `a` for 100 minutes and `b` from then on."""

import re

import pytest

from tests.support.monitoring import PROJECT, rules, run_rule_tests

SERVER = {"job": "toolpin", "instance": "one"}
AGENT = {**SERVER, "agent": "a", "team": "care"}
CHANGE, END = 100, 260
ALERTS = {rule["alert"]: rule for rule in rules() if "alert" in rule}


def periods(name, recent, baseline, more=""):
    return {f'period_{name}{{period="recent"{more}}}': recent, f'period_{name}{{period="baseline"{more}}}': baseline}


def advice(kind, worth="0|1"):
    flags = {"switch_recommended": "0", "pin_change_recommended": "0", kind: "1", "change_worth_alerting": worth}
    return flags | {'strategy_info{current="load_all", recommended="search", guidance="search"}': "1"}


def cohort(lead="false"):
    return {f'cohort_info{{model="m", lead="{lead}"}}': "1", 'cohort_change_worth_alerting{model="m"}': "0|1"}


def slower(recent="2|3.2", baseline="2", timed="40"):
    return periods("search_median_seconds", recent, baseline) | periods("timed_searches", timed, "300")


def fruitless(unused="20|40", useful="70|50", unknown="0"):
    counts = {"useful": (useful, "700"), "unused": (unused, "200"), "empty": ("10", "100"), "unknown": (unknown, "0")}
    return {k: v for name, pair in counts.items() for k, v in periods("searches", *pair, f', outcome="{name}"').items()}


def cache(recent="0.85|0.5", requests="200"):
    return periods("cache_hit_ratio", recent, "0.9") | periods("requests", requests, "2000")


def silence(last=f"0+60x{CHANGE} {CHANGE * 60}x{END}", pause="600", analysed=f"0+60x{END}", sessions="50"):
    times = {"last_request_timestamp_seconds": last, "last_analysis_timestamp_seconds": analysed}
    return times | {"longest_pause_seconds": pause, "sessions": sessions}


def stale(analysed):
    service = {"start_timestamp_seconds": "0", "analysis_interval_seconds": "900"}
    return service | ({"last_analysis_timestamp_seconds": analysed} if analysed else {})


def errors(values, kind="all_deferred"):
    return {f'request_errors_total{{kind="{kind}"}}': values}


def experiment(status="harmful", active=f"0+60x{END}"):
    info = {f'experiment_info{{experiment="e", status="{status}", state="stopped"}}': f"_x{CHANGE} 1x{END}"}
    return info | {'experiment_last_active_timestamp_seconds{experiment="e"}': active}


def changed(how):
    flag = {f'change_{how}{{change="c1", environment="staging"}}': f"_x{CHANGE} 1x{END}"}
    return flag | {'change_timestamp_seconds{change="c1", kind="release", what="Release v2"}': "1790000000"}


def rejections(values):
    accepted = {'ingest_records_total{outcome="accepted"}': f"0+100x{END}"}
    return accepted | {'ingest_records_total{outcome="rejected"}': values}


REFUSED = "The provider refuses requests of a with a 400: all_deferred."
KIND = {**AGENT, "kind": "all_deferred"}
STAGED = {**AGENT, "change": "c1", "environment": "staging"}
UNANALYSED = {"agent_info": None}

# The alert, its series, the minute at which it starts to fire, its labels and its summary.
FIRING = [
    (
        "ToolpinCohortChangeAdvised",
        cohort(),
        160,
        {**AGENT, "model": "m"},
        "a would do better with another setup on m.",
    ),
    (
        "ToolpinSwitchAdvised",
        advice("switch_recommended"),
        160,
        {**AGENT, "current": "load_all", "recommended": "search"},
        "a should switch from load_all to search.",
    ),
    *(
        (
            "ToolpinExperimentFailed",
            experiment(status),
            100,
            {**AGENT, "experiment": "e", "status": status},
            f"The experiment e of a is {status}.",
        )
        for status in ("harmful", "invalid")
    ),
    ("ToolpinChangeWorse", changed("worse"), 160, STAGED, "a in staging does worse since its last change of setup."),
    (
        "ToolpinChangeHurt",
        changed("hurt"),
        100,
        {**STAGED, "kind": "release", "what": "Release v2"},
        "a in staging does its job worse since a change. Release v2.",
    ),
    (
        "ToolpinSuccessFell",
        {'cohort_findings{code="success_fell", model="m"}': f"_x{CHANGE} 1x{END}"},
        100,
        {**AGENT, "model": "m"},
        "a on m succeeds less often, and no change explains it.",
    ),
    ("ToolpinPinsOutOfDate", advice("pin_change_recommended"), 160, AGENT, "a would do better with other pins."),
    ("ToolpinSearchSlower", slower(), 130, AGENT, "a now waits 3.2 s for the median search."),
    ("ToolpinFruitlessSearchesUp", fruitless(), 130, AGENT, "50% of the searches of a lead to no call."),
    ("ToolpinCacheHitsDown", cache(), 130, AGENT, "a reads only 50% of its prompts from the cache."),
    ("ToolpinToolSearchErrors", errors("0|1"), 102, KIND, REFUSED),
    (
        "ToolpinToolSearchErrors",
        errors(f"_x{CHANGE} 3x50") | UNANALYSED,
        102,
        {**SERVER, "agent": "a", "kind": "all_deferred"},
        REFUSED,
    ),
    ("ToolpinAgentSilent", silence(), 251, AGENT, "a has sent nothing for 2h 31m 0s."),
    (
        "ToolpinAnalysisStale",
        stale(f"0+60x{CHANGE} {CHANGE * 60}x{END}"),
        161,
        SERVER,
        "toolpin on one has finished no analysis for 1h 1m 0s.",
    ),
    ("ToolpinAnalysisStale", stale(None), 61, SERVER, "toolpin on one has finished no analysis for 1h 1m 0s."),
    (
        "ToolpinAgentLimitReached",
        {"agent_limit_rejections_total": "0|1"},
        101,
        SERVER,
        "toolpin on one turns new agents away.",
    ),
    (
        "ToolpinRecordsRejected",
        rejections("0|500"),
        115,
        SERVER,
        "toolpin on one rejects over 1% of the records that it is sent.",
    ),
    ("ToolpinStoreFailing", {"store_writable": "1|0"}, 105, SERVER, "toolpin on one cannot write its store."),
    ("ToolpinSettingsRefused", {"settings_valid": "1|0"}, 105, SERVER, "toolpin on one refused its changed settings."),
    ("ToolpinDown", {"up": "1|0"}, 105, SERVER, "Prometheus cannot scrape toolpin on one."),
]

QUIET = {
    "a change for the lead cohort, which has its own alerts": cohort(lead="true"),
    "a switch on hold or with a small gain": advice("switch_recommended", worth="0"),
    "a pin change on hold or with a small gain": advice("pin_change_recommended", worth="0"),
    "a harmful experiment that ended over a day ago": experiment(active="-90000"),
    "an experiment that is only worse": experiment("worse"),
    "a change that is only listed": changed("info"),
    "few timed searches": slower(timed="29"),
    "a fast search that doubles": slower("0.1|0.3", "0.1"),
    "a slow search that slows a little": slower("4|5", "4"),
    "few settled searches": fruitless("10|40", "40|10", unknown="500"),
    "a small rise in fruitless searches": fruitless("20|30", "70|60"),
    "a cold cache on few requests": cache(requests="99"),
    "a small fall in cache hits": cache("0.9|0.75"),
    "errors that are not about tool search": errors("0|9", kind="other"),
    "a usual pause": silence(pause="7200"),
    "logs imported once": silence(last="0"),
    "an agent that hardly ran": silence(sessions="3"),
    "an analysis that stopped with the traffic": silence(analysed=f"0+60x{CHANGE} {CHANGE * 60}x{END}"),
    "a few bad lines": rejections("0|20"),
    "analyses on time": stale(f"0+60x{END}"),
}


def input_series(series):
    def labelled(name):
        metric, _, own = name.rstrip("}").partition("{")
        of_server = re.match("up|start|analysis|last_analysis|ingest|agent_limit|store|settings", metric)
        labels = {**SERVER, **({} if of_server else AGENT if metric == "agent_info" else {"agent": "a"})}
        matchers = [f'{key}="{value}"' for key, value in labels.items()] + ([own] if own else [])
        return f"{'' if metric == 'up' else 'toolpin_'}{metric}{{{', '.join(matchers)}}}"

    def expanded(values):
        before, _, after = values.partition("|")
        return values if "x" in values else f"{before}x{CHANGE - 1} {after or before}x{END}"

    series = {"agent_info": "1"} | series
    return [{"series": labelled(name), "values": expanded(values)} for name, values in series.items() if values]


@pytest.mark.parametrize(("name", "series", "minute", "labels", "summary"), FIRING, ids=[case[0] for case in FIRING])
def test_silent_the_minute_before_and_then_firing(program, tmp_path, name, series, minute, labels, summary):
    rule = ALERTS[name]
    filled = {"summary": summary, "runbook_url": f"http://one/runbook#{name.lower()}"}
    if "agent" in labels:
        filled["page_url"] = "http://one/agent?name=a" + (f"&cohort={labels['model']}" if "model" in labels else "")
    if "section=changes" in rule["annotations"].get("page_url", ""):
        filled["page_url"] += "&section=changes" + (f"#change-{labels['change']}" if "change" in labels else "")
    alert = {"exp_labels": labels | rule["labels"], "exp_annotations": rule["annotations"] | filled}
    checks = [{"alertname": other, "eval_time": f"{minute - 1}m", "exp_alerts": []} for other in ALERTS]
    checks.append({"alertname": name, "eval_time": f"{minute}m", "exp_alerts": [alert]})
    test = {"interval": "1m", "input_series": input_series(series), "alert_rule_test": checks}
    run_rule_tests(program("promtool"), tmp_path, [test])


@pytest.mark.parametrize("case", QUIET)
def test_no_alert_ever_for(program, tmp_path, case):
    check = {"expr": f"count_over_time(ALERTS[{END}m])", "eval_time": f"{END}m", "exp_samples": []}
    test = {"interval": "1m", "input_series": input_series(QUIET[case]), "promql_expr_test": [check]}
    run_rule_tests(program("promtool"), tmp_path, [test])


def test_the_error_alert_ends_when_the_errors_do(program, tmp_path):
    check = {"alertname": "ToolpinToolSearchErrors", "eval_time": "116m", "exp_alerts": []}
    cases = errors("0|1"), errors(f"_x{CHANGE} 3x50")
    tests = [{"interval": "1m", "input_series": input_series(case), "alert_rule_test": [check]} for case in cases]
    run_rule_tests(program("promtool"), tmp_path, tests)


def test_every_alert_is_tested_and_has_a_runbook():
    assert {case[0] for case in FIRING} == set(ALERTS)
    assert re.findall(r"^## (.+)", (PROJECT / "docs/runbook.md").read_text(), re.MULTILINE) == list(ALERTS)
    for name, rule in ALERTS.items():
        assert rule["annotations"]["runbook"] == f"docs/runbook.md#{name.lower()}"
