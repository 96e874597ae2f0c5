"""Generated traffic for loading the collector. Request `n` is the same on every call, so it can be sent again."""

import hashlib
import json
import threading
import time
from contextlib import contextmanager, suppress
from functools import cache

import httpx2
import msgspec
import psutil

SESSION_LENGTH = 8
AGENTS = 10
_EPOCH = time.time() - 6.5 * 86400
_SENTENCE = "Returns the matching rows of the ledger, newest first, with amounts in the account's own currency. "


@cache
def tools():
    """58 tools and a search tool, about 80 KB."""
    fields = {f"field_{n}": {"type": "string", "description": f"Filter {n}. {_SENTENCE}"} for n in range(7)}
    schema = {"type": "object", "properties": fields, "required": ["field_0"]}
    listed = [
        {"name": f"tool_{n}", "description": _SENTENCE * 2, "input_schema": schema, "defer_loading": n >= 4}
        for n in range(58)
    ]
    return [{"type": "tool_search_tool_regex_20251119", "name": "tool_search_tool_regex"}, *listed]


DIGEST = hashlib.sha256(msgspec.json.encode(tools())).hexdigest()[:32]


def exporter_line(n, with_tools=False):
    """As the exporter sends it: structure only, with the digest of the tools."""
    entry = _exchange(n)
    step = n % SESSION_LENGTH
    entry["request"]["messages"] = _last_turn(n, {}) if step else []
    entry |= {"session_key": _noise(f"s{n - step}"), "tools_digest": DIGEST, "cache_scope": "conversation"}
    if with_tools:
        entry["request"]["tools"] = tools()
    return msgspec.json.encode(entry)


def raw_line(n):
    """A whole exchange of about 100 KB."""
    entry = _exchange(n)
    opening = {"role": "user", "content": f"Case {n // SESSION_LENGTH}. {_SENTENCE * 150}"}
    turn = _last_turn(n, {"content": _SENTENCE * 50}) if n % SESSION_LENGTH else []
    entry["session"] = f"case-{n // SESSION_LENGTH}"
    entry["request"] |= {"system": _SENTENCE * 20, "tools": _encoded_tools(), "messages": [opening, *turn]}
    return msgspec.json.encode(entry)


def lines(numbers, line=exporter_line):
    return b"\n".join(map(line, numbers))


def response_id(n):
    return f"msg_{_noise(n)[:24]}"


def post_until_stored(client, url, body, seconds=300):
    """What a careful sender does: repeats the body until it is acknowledged."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            response = client.post(url, content=body)
        except httpx2.TransportError:
            time.sleep(0.25)
            continue
        if response.status_code not in (429, 503):
            return response.raise_for_status().json()
        time.sleep(0.1)
    raise TimeoutError(f"not stored after {seconds} s")


class Repeating:
    """Calls each function again and again on a thread of its own, until the block ends. A failure is raised then."""

    def __init__(self, *functions):
        self._stop = threading.Event()
        self._failures = []
        self._threads = [threading.Thread(target=self._run, args=(function,)) for function in functions]

    def __enter__(self):
        for thread in self._threads:
            thread.start()

    def __exit__(self, *_):
        self._stop.set()
        for thread in self._threads:
            thread.join()
        if self._failures:
            raise self._failures[0]

    def _run(self, function):
        try:
            while not self._stop.is_set():
                function()
        except Exception as error:
            self._failures.append(error)


@contextmanager
def memory_samples(pid, pause=0.1):
    """A list that gains, after each `pause`, the resident megabytes of a process and its workers together."""
    process, samples = psutil.Process(pid), []

    def sample():
        with suppress(psutil.NoSuchProcess):
            samples.append(sum(each.memory_info().rss for each in (process, *process.children(recursive=True))) / 1e6)
        time.sleep(pause)

    with Repeating(sample):
        yield samples


@cache
def _encoded_tools():
    return msgspec.Raw(json.dumps(tools()).encode())


def _noise(seed):
    return hashlib.md5(str(seed).encode()).hexdigest()


def _call(n):
    return {"type": "tool_use", "id": f"toolu_{_noise(-n)[:24]}", "name": f"tool_{_tool_of(n)}", "input": {}}


def _tool_of(n):
    """A session's first call is of a deferred tool, which needs a search."""
    chance = int(_noise(n)[24:], 16)
    return chance % 4 if n % SESSION_LENGTH else 4 + min(chance % 54, chance // 54 % 54)


def _last_turn(n, result):
    call = _call(n - 1)
    returned = {"type": "tool_result", "tool_use_id": call["id"], **result}
    return [{"role": "assistant", "content": [call]}, {"role": "user", "content": [returned]}]


def _search(n):
    search_id = f"srvtoolu_{_noise(f'q{n}')[:24]}"
    found = [{"type": "tool_reference", "tool_name": f"tool_{4 + (_tool_of(n) - 4 + k) % 54}"} for k in range(3)]
    result = {"type": "tool_search_tool_search_result", "tool_references": found}
    return [
        {"type": "server_tool_use", "id": search_id, "name": "tool_search_tool_regex", "input": {}},
        {"type": "tool_search_tool_result", "tool_use_id": search_id, "content": result},
    ]


def _exchange(n):
    chance, step = int(_noise(n), 16), n % SESSION_LENGTH
    usage = {
        "input_tokens": 3 + chance % 900,
        "cache_read_input_tokens": 4000 + 900 * step + (chance >> 16) % 900,
        "cache_creation_input_tokens": (chance >> 32) % 2000,
        "output_tokens": 20 + (chance >> 48) % 700,
    }
    model = "claude-sonnet-4-5"
    content = [*([] if step else _search(n)), _call(n)]
    return {
        "agent": f"generated-{n // SESSION_LENGTH % AGENTS}",
        "timestamp": _EPOCH + (n * 0.1 + (chance >> 64) % 100_000 / 1e6) % (6 * 86400),
        "latency_ms": 800 + (chance >> 80) % 6_000_000 / 1000,
        "status": 200,
        "request": {"model": model},
        "response": {
            "id": response_id(n),
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": content,
            "usage": usage,
        },
    }
