"""Ids that name more than one request. Some relays give every response the same one, and short ones collide."""

_PROMPT = "nullif(coalesce(uncached, 0) + coalesce(cache_read, 0) + coalesce(cache_write, 0), 0)"
_SLACK = 2  # seconds between the starts of two copies of one request
COLUMNS = ("id", "kind", "source", "host", "session", "start", "uncached", "cache_read", "cache_write")


def reused_ids(rows: str) -> str:
    """SQL for the ids that one source shows with two of these changed: prompt, start and session.

    A coding client copies responses into a forked session and may date them anew, so there the prompt must differ.
    """
    prompts, starts = f"min({_PROMPT}) <> max({_PROMPT})", f"max(start) - min(start) > {_SLACK}"
    sessions = "min(session) <> max(session)"
    return f"""
        SELECT DISTINCT id FROM {rows} WHERE kind = 'request' GROUP BY id, source, host
        HAVING ({prompts} AND ({starts} OR {sessions})) OR ({starts} AND {sessions} AND host = 'api')
    """
