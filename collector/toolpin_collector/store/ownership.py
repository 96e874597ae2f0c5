"""Which agent each row belongs to, in SQL that DuckDB and Spark both run, over a table or view named `traffic`."""

from toolpin_collector.plausible import START
from toolpin_collector.records import NAMED_BY_USER
from toolpin_collector.store.reused_ids import reused_ids


def _claims(column: str) -> str:
    tied = f"strays s JOIN traffic r ON r.{column} = s.tie"
    return f"SELECT s.id, r.id AS claimant, r.agent FROM {tied} WHERE r.kind <> 'outcome'"


# Copies of one request can carry different agent names. All go to the best-named, so the request counts once.
# Likewise a copy with no time belongs to the period of a dated one.
# An outcome whose sender named no agent, such as an evaluator's, goes to the one agent that has its session.
# A tool result of a Claude Code subagent goes to the agent of its request.
CONTESTED = f"""
    WITH named AS (
        SELECT request_id, min(id) AS id FROM traffic WHERE request_id <> id GROUP BY request_id
    ), repeated AS (
        SELECT coalesce(named.id, r.id) AS request FROM traffic r LEFT JOIN named ON r.id = named.request_id
        GROUP BY coalesce(named.id, r.id) HAVING count(*) > 1
    ), copies AS (
        SELECT r.id, repeated.request, r.agent, r.naming, {START} AS start
        FROM traffic r LEFT JOIN named ON r.id = named.request_id
        JOIN repeated ON repeated.request = coalesce(named.id, r.id)
    ), disputes AS (
        SELECT request FROM copies GROUP BY request
        HAVING min(hash(agent)) <> max(hash(agent)) OR count(start) NOT IN (0, count(*))
    ), disputed AS (
        SELECT * FROM traffic WHERE id IN (SELECT request FROM disputes)
    ), owners AS (
        SELECT request, substr(min(concat(CAST(9 - naming AS STRING), agent)), 2) AS owner, min(start) AS dated
        FROM copies JOIN disputes USING (request)
        WHERE request NOT IN ({reused_ids("disputed")}) GROUP BY request
    ), settled AS (
        SELECT DISTINCT id, owner, dated FROM copies JOIN owners USING (request)
    ), strays AS (
        SELECT id, coalesce(session, previous, trace) AS tie FROM traffic
        WHERE kind = 'outcome' AND naming < {NAMED_BY_USER}
        UNION ALL SELECT id, previous FROM traffic
        WHERE kind = 'context' AND source = 'claude-code-otel' AND previous IS NOT NULL
    ), claims AS (
        {_claims("session")} UNION ALL {_claims("id")} UNION ALL {_claims("trace")}
    ), claimed AS (
        SELECT c.id, coalesce(s.owner, c.agent) AS owner FROM claims c LEFT JOIN settled s ON s.id = c.claimant
    )
    SELECT id, owner, dated FROM settled
    UNION ALL SELECT id, min(owner), CAST(NULL AS DOUBLE) FROM claimed GROUP BY id HAVING min(owner) = max(owner)
"""


def owned(since: float, until: float | None) -> str:
    """The rows of a period, each with its `owner`. It needs the result of CONTESTED as `contested`.

    An outcome belongs to the period of its session, however much earlier or later it was sent.
    """
    before = "" if until is None else f"AND coalesce({START}, dated, imported) < CAST('{float(until)!r}' AS DOUBLE)"
    return f"""
        SELECT traffic.*, coalesce(owner, agent) AS owner FROM traffic LEFT JOIN contested USING (id)
        WHERE (kind = 'outcome' OR coalesce({START}, dated, imported) >= CAST('{float(since)!r}' AS DOUBLE) {before})
    """
