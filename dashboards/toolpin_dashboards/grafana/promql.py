"""Pieces of PromQL that the dashboards share. Every query aggregates, so that several servers give one row an agent."""

ONE_AGENT = 'agent="$agent"'


def select(name: str, *matchers: str) -> str:
    labels = ", ".join(['instance=~"$instance"', *matchers])
    return f"toolpin_{name}{{{labels}}}"


def latest(name: str, *matchers: str, by: str = "agent") -> str:
    return f"max by ({by}) ({select(name, *matchers)})"


def rate(name: str, *matchers: str, by: str = "agent") -> str:
    return f"sum by ({by}) (rate({select(name, *matchers)}[$__rate_interval]))"


def quantile(share: float, histogram: str, *matchers: str) -> str:
    return f"histogram_quantile({share}, {rate(f'{histogram}_bucket', *matchers, by='agent, le')})"


def of_team(expression: str) -> str:
    team = select("agent_info", 'team=~"$team"')
    return f"({expression}) and on (agent) {team}"


def with_cohort(expression: str) -> str:
    """Prometheus drops an empty label, and Grafana would then join the row to every cohort that shares the rest."""
    for label in ("model", "environment"):
        expression = f'label_replace({expression}, "{label}", "-", "{label}", "")'
    return expression


def first_of(*conditions: str, by: str = "agent") -> str:
    """For each row, the number (from 0) of the first condition that has a series for it."""
    return " or ".join(f"max by ({by}) ({condition}) * 0 + {code}" for code, condition in enumerate(conditions))


def advice_code(*matchers: str) -> str:
    """An index into `words.ADVICE`."""
    switch = select("switch_recommended", *matchers) + " == 1"
    to_search, unknown = (select("strategy_info", *matchers, f'recommended="{s}"') for s in ("search", "unknown"))
    pins = select("pin_change_recommended", *matchers) + " == 1"
    anything = select("strategy_info", *matchers)
    return first_of(f"{switch} and on (agent) {to_search}", switch, pins, unknown, anything)


def cohort_advice_code(*matchers: str, by: str) -> str:
    """An index into `words.ADVICE` for each cohort."""
    switches = [
        select("cohort_info", *matchers, f'current="{now}"', f'recommended="{then}"')
        for now, then in (("load_all", "search"), ("search", "load_all"))
    ]
    change = select("cohort_change_recommended", *matchers) + " == 1"
    unknown = select("cohort_info", *matchers, 'recommended="unknown"')
    return first_of(*switches, change, unknown, select("cohort_info", *matchers), by=by)


def difference(left: str, right: str) -> str:
    """`left - right` for one agent, labelled with the weaker basis of the two."""
    value = f"max by (agent) ({left}) - max by (agent) ({right})"
    weakest_first = [
        f'label_replace(vector(0), "basis", "{basis}", "", "") and on (basis) ({left} or {right})'
        for basis in ("assumed", "estimated", "measured")
    ]
    return f"({value}) + on () group_left (basis) ({' or on () '.join(weakest_first)})"
