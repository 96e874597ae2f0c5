"""The five plain tables that `toolpin sql` and `toolpin export --tables` give. Columns may be added, never renamed."""

import pyarrow as pa

_TEXT, _COUNT, _NUMBER, _FLAG, _TIME = pa.string(), pa.int64(), pa.float64(), pa.bool_(), pa.timestamp("ms", "UTC")
_OF_SESSION = {"agent": _TEXT, "session": _TEXT}
_OF_REQUEST = {**_OF_SESSION, "request": _COUNT, "time": _TIME}
_TOKENS = dict.fromkeys(
    ("prompt_tokens", "uncached_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens"), _COUNT
)

SCHEMAS = {
    "sessions": pa.schema(
        {
            **_OF_SESSION,
            "parent_session": _TEXT,
            "started": _TIME,
            "ended": _TIME,
            **dict.fromkeys(("model", "environment", "release", "task", "experiment", "arm", "strategy"), _TEXT),
            "success": _FLAG,
            **dict.fromkeys(("requests", "calls", "searches"), _COUNT),
            "search_seconds": _NUMBER,
            **_TOKENS,
            "cost_usd": _NUMBER,
        }
    ),
    "requests": pa.schema(
        {**_OF_REQUEST, "model": _TEXT, "seconds": _NUMBER, "error": _TEXT, **_TOKENS, "cost_usd": _NUMBER}
    ),
    "calls": pa.schema({**_OF_REQUEST, "tool": _TEXT, "server": _TEXT, "failed": _FLAG}),
    "searches": pa.schema(
        {
            **_OF_REQUEST,
            "query": _TEXT,
            "found": pa.list_(_TEXT),
            "led_to": _TEXT,
            **dict.fromkeys(("empty", "fruitless", "retried"), _FLAG),
            "seconds": _NUMBER,
        }
    ),
    "tools": pa.schema(
        {
            **dict.fromkeys(("agent", "tool", "server", "description"), _TEXT),
            "definition_tokens": _COUNT,
            "offered": _FLAG,
            "deferred": _FLAG,
            **dict.fromkeys(("calls", "sessions", "failed_calls"), _COUNT),
        }
    ),
}
