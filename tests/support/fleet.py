"""A small generated fleet with one agent of each kind that the pages must show."""

import json
from datetime import UTC, datetime, timedelta

from tests.support.scripted_traffic import NAMES, Log, call, catalog, tool

AWKWARD_AGENT = '../지원 <b>&?#"it\'s"'
AWKWARD_TEAM = "R&D <i>"
AWKWARD_TOOLS = ("<script>alert(1)</script>", "\"><img src=x onerror='alert(2)'>", "날씨_조회")
# So that the last weekly report has nearly all of the traffic, on whatever day the tests run.
CALENDAR = {"report_day": f"{datetime.now(UTC) - timedelta(days=1):%a}".lower()}
SETTINGS = {
    "agents": {
        AWKWARD_AGENT: {"team": AWKWARD_TEAM},
        "desk": {"team": "care"},
        "frozen": {"team": "care", "hold_until": "2099-01-01", "hold_reason": "release freeze"},
    }
}


def sessions(agent, count, *, first_day=14, last_day=0, tools=None, used=NAMES[:3], log=Log, **options):
    """Spread evenly from `first_day` to `last_day` days ago. Every tool is loaded, and each session calls `used`."""
    made, now = log(agent), datetime.now(UTC) - timedelta(hours=2)
    for number in range(count):
        made.clock = now - timedelta(days=first_day - (first_day - last_day) * number / max(count - 1, 1))
        made.session(tools or catalog(30), [call(name) for name in used], **options)
    return made


def lines(entries, **labels):
    return "".join(json.dumps(entry | ({"labels": labels} if labels else {})) + "\n" for entry in entries)


def fleet_lines():
    awkward = [*map(tool, AWKWARD_TOOLS), *catalog(40)]
    staging = sessions("desk", 22, tools=catalog(4, tokens=80)).entries
    for entry in staging:
        entry["session"] += "-staging"
        entry["response"]["id"] += "-staging"
    return "".join(
        [
            lines(sessions(AWKWARD_AGENT, 30, tools=awkward, used=AWKWARD_TOOLS).entries),
            lines(sessions("desk", 25).entries, environment="production"),
            lines(staging, environment="staging"),
            lines(sessions("frozen", 26).entries),
            lines(sessions("retired", 22, first_day=26, last_day=20).entries),
            lines(sessions("newcomer", 2, first_day=1).entries),
            lines(sessions("last-winter", 22, first_day=70, last_day=60).entries),
        ]
    )
