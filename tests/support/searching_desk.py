"""A generated agent whose tools, searches and sessions have known counts."""

from datetime import UTC, datetime, timedelta

from tests.support.scripted_traffic import Log, call, catalog, deferring, search

ORDERS, INVOICES, TICKETS = (f"mcp__shop__list_{thing}" for thing in ("orders", "invoices", "tickets"))
SESSIONS = 24


def searching_desk(agent="helpdesk"):
    """One session a day, the last yesterday. Tickets are pinned, and called twice in each of the last eight.

    Every session searches for orders. Every third first misses them, and then has a failed call of invoices.
    """
    log, tools = Log(agent), deferring(catalog(12, server="shop"), pins=[TICKETS])
    noon = datetime.now(UTC).replace(hour=12, minute=0, second=0, microsecond=0)
    for number in range(SESSIONS):
        log.clock = noon - timedelta(days=SESSIONS - number)
        steps = [search("list orders", ORDERS), call(ORDERS), call(*[TICKETS] * (2 if number >= 16 else 1))]
        if number % 3 == 0:
            steps = [search("purchases"), *steps, search("invoices", INVOICES), call(INVOICES, failed=True)]
        log.session(tools, steps)
    return log
