"""What each exporter adds to an SDK call on loopback: a generated 100 KB request with 58 tools.

    python benchmarks/exporter_overhead.py [--exporter client|process|node] [--calls 200] [--rounds 9]

Plain and instrumented calls take turns. Two figures have a target: the wall time added to the median call, and all
added CPU time, the exporter's background work included. `node` needs `make programs`.
The provider and the collector are stubs in another process that answer with stored bytes, so the baseline is the SDK.
"""

import argparse
import json
import multiprocessing
import operator
import random
import subprocess
import sys
import time
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import product
from pathlib import Path
from statistics import median, quantiles

import anthropic
import openai

from toolpin_exporter import flush, instrument, stats, uninstrument

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.support.provider_replies import REPLIES, Call, Search, Turn

PROJECT = Path(__file__).resolve().parents[1]
NODE_MODULES = PROJECT / ".programs/node/node_modules"
WALL_TARGET, CPU_TARGET = 0.02, 0.05
WORDS = ["account", "order", "issue", "list", "the", "of", "a", "repository", "returns", "filter", "page", "by", "and"]
random_words = random.Random(0)


def prose(characters):
    return " ".join(random_words.choices(WORDS, k=characters))[:characters]


def request_for(api):
    schema = {"type": "object", "required": ["field_0"]}
    tools = [
        (f"tool_{n}", prose(400), {f"field_{k}": {"type": "string", "description": prose(90)} for k in range(4)})
        for n in range(58)
    ]
    turns = [(f"call_{n}", {"field_0": prose(60)}, prose(3400)) for n in range(10)]
    history = [{"role": "user", "content": prose(1500)}]
    if api == "messages":
        for call, arguments, result in turns:
            use = {"type": "tool_use", "id": call, "name": "tool_1", "input": arguments}
            answer = {"type": "tool_result", "tool_use_id": call, "content": result}
            history += [{"role": "assistant", "content": [use]}, {"role": "user", "content": [answer]}]
        listed = [{"name": n, "description": d, "input_schema": {**schema, "properties": p}} for n, d, p in tools]
        return {"model": "claude-opus-5", "max_tokens": 1024, "tools": listed, "messages": history}
    functions = [{"name": n, "description": d, "parameters": {**schema, "properties": p}} for n, d, p in tools]
    for call, arguments, result in turns:
        function = {"name": "tool_1", "arguments": json.dumps(arguments)}
        if api == "responses":
            history.append({"type": "function_call", "call_id": call, **function})
            history.append({"type": "function_call_output", "call_id": call, "output": result})
        else:
            history.append(
                {"role": "assistant", "tool_calls": [{"id": call, "type": "function", "function": function}]}
            )
            history.append({"role": "tool", "tool_call_id": call, "content": result})
    if api == "responses":
        return {"model": "gpt-5.4", "tools": [{"type": "function", **f} for f in functions], "input": history}
    return {"model": "gpt-5.4", "tools": [{"type": "function", "function": f} for f in functions], "messages": history}


REQUESTS = {api: request_for(api) for api in ("messages", "responses", "completions")}


def serve(ports):
    turn = Turn(prose(600), [Call("tool_2", {"field_0": prose(60)})], [Search("orders", ["tool_2"])])
    answers = {("exchanges", False): b'{"accepted": 0}'}
    for api, request in REQUESTS.items():
        response, events = REPLIES[api](request, turn, 1)
        answers[api, False] = json.dumps(response).encode()
        named = [(event.get("type", "message"), json.dumps(event)) for event in events if isinstance(event, dict)]
        answers[api, True] = "".join(f"event: {name}\ndata: {data}\n\n" for name, data in named).encode()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            streamed = "x-streamed" in self.headers
            body = answers[self.path.rpartition("/")[2], streamed]
            kind = b"text/event-stream" if streamed else b"application/json"
            self.wfile.write(
                b"HTTP/1.1 200 OK\r\nContent-Type: %b\r\nContent-Length: %d\r\n\r\n%b" % (kind, len(body), body)
            )

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    ports.put(server.server_port)
    server.serve_forever()


def caller(api, streamed, url, instrumented=False):
    make = anthropic.Anthropic if api == "messages" else openai.OpenAI
    client = make(api_key="fake", base_url=url, default_headers={"x-streamed": "1"} if streamed else None)
    if instrumented:
        client = instrument(client, agent="benchmark", url=url)
    resource = client.chat.completions if api == "completions" else getattr(client, api)
    if streamed:
        return lambda: list(resource.create(**REQUESTS[api], stream=True))
    return lambda: resource.create(**REQUESTS[api])


def round_of(callers, calls):
    """The SDK's wall and CPU seconds a call, then the share added to each. `callers` each give a ready call."""
    wall, cpu = [[], []], [[], []]
    other_threads = time.process_time() - time.thread_time()
    for number in range(calls):
        for which in (0, 1) if number % 2 else (1, 0):
            call = callers[which]()
            wall_before, cpu_before = time.perf_counter(), time.thread_time()
            call()
            cpu[which].append(time.thread_time() - cpu_before)
            wall[which].append(time.perf_counter() - wall_before)
    if not flush():
        raise SystemExit("The stub collector did not take the records.")
    background = (time.process_time() - time.thread_time() - other_threads) / calls
    sdk_wall, sdk_cpu = median(wall[0]), median(cpu[0])
    added_wall, added_cpu = (median(map(operator.sub, watched, plain)) for plain, watched in (wall, cpu))
    return sdk_wall, sdk_cpu, added_wall / sdk_wall, (added_cpu + background) / sdk_cpu


def rounds_of(callers, options):
    round_of(callers, 5)
    return [round_of(callers, options.calls) for _ in range(options.rounds)], stats()


def one_client(api, streamed, url, options):
    plain, watched = caller(api, streamed, url), caller(api, streamed, url, instrumented=True)
    return rounds_of([lambda: uninstrument() or plain, lambda: watched], options)


def whole_process(api, streamed, url, options):
    call = caller(api, streamed, url)
    return rounds_of([lambda: uninstrument() or call, lambda: instrument(agent="benchmark", url=url) or call], options)


@cache
def built_package():
    subprocess.run([NODE_MODULES / ".bin/tsc", "--project", PROJECT / "exporter-js", "--noCheck"], check=True)
    return str(PROJECT / "exporter-js")


def node(api, streamed, url, options):
    job = {**vars(options), "api": api, "streamed": streamed, "url": url, "request": REQUESTS[api]}
    given = json.dumps(job | {"sdks": f"{NODE_MODULES}/", "exporter": built_package()})
    answer = json.loads(subprocess.check_output(["node", Path(__file__).with_suffix(".mjs")], input=given, text=True))
    return answer["figures"], answer["counts"]


EXPORTERS = {"client": one_client, "process": whole_process, "node": node}


def spread(shares):
    low, middle, high = quantiles(shares, n=4)
    return f"{middle:+.1%} ({low:+.1%} to {high:+.1%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--calls", type=int, default=200, help="calls of each client in a round")
    parser.add_argument("--rounds", type=int, default=9, help="rounds for each kind of call")
    parser.add_argument("--api", choices=list(REQUESTS), action="append", help="only this API")
    parser.add_argument("--exporter", choices=list(EXPORTERS), action="append", help="only this set-up")
    options = parser.parse_args()
    if options.calls < 1 or options.rounds < 2:
        parser.error("quartiles need at least 1 call and 2 rounds")
    ports = multiprocessing.Queue()
    multiprocessing.Process(target=serve, args=(ports,), daemon=True).start()
    url = f"http://127.0.0.1:{ports.get(timeout=60)}"
    print(f"{'':9}{'call':22}{'SDK ms':>7}{'CPU ms':>8}  {'added time (quartiles)':28}added CPU (quartiles)")
    missed = False
    for exporter, api, streamed in product(options.exporter or EXPORTERS, options.api or REQUESTS, (False, True)):
        figures, counts = EXPORTERS[exporter](api, streamed, url, options)
        if not 0 < counts["sent"] == counts["recorded"]:
            raise SystemExit(f"Not every exchange was sent: {counts}")
        sdk_wall, sdk_cpu, wall, cpu = zip(*figures, strict=True)
        over = median(wall) > WALL_TARGET or median(cpu) > CPU_TARGET
        missed |= over
        kind = f"{api}, streamed" if streamed else api
        call = f"{exporter:9}{kind:22}{median(sdk_wall) * 1000:7.2f}"
        call += f"{median(sdk_cpu) * 1000:8.2f}"
        print(f"{call}  {spread(wall):28}{spread(cpu):28}{'over' if over else ''}", flush=True)
    print(f"The targets are {WALL_TARGET:.0%} of wall time and {CPU_TARGET:.0%} of CPU time")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
