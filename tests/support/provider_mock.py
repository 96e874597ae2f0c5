"""A loopback stand-in for Anthropic Messages (also as Bedrock and Vertex), Responses, Chat Completions and Converse.

    with ProviderMock() as provider:
        provider.script(Turn(searches=[Search("weather", ["get_weather"])], calls=[Call("get_weather")]), Turn("Sunny"))
        provider.anthropic().messages.create(model="claude-sonnet-4-6", max_tokens=99, tools=tools, messages=messages)
        provider.exchanges  # the raw exchange log of everything it answered

Each request takes the next scripted `Turn`; when none is left, `model(request_body)` supplies one. A `Search` runs
server-side, unless the request offers a client-side search tool (OpenAI: `execution: client`; Anthropic: a tool named
`find_tools`, to be answered with `tool_reference` blocks). Tool lists that the providers refuse get a 400.
Token counts are made up from the size of the request.
"""

import base64
import gzip
import itertools
import json
import struct
import threading
import time
import uuid
import zlib
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from tests.support.provider_replies import CLIENT_SEARCH, REPLIES, Call, Search, Turn, refusal

__all__ = ["CLIENT_SEARCH", "Call", "ProviderMock", "Search", "Turn", "refusal", "tokens_billed"]


class ProviderMock:
    def __init__(self, model=lambda request: Turn("Done."), compress=False, keep_exchanges=True):
        self.model = model
        self.compress = compress
        self.exchanges = [] if keep_exchanges else deque(maxlen=1)
        self.received = [] if keep_exchanges else deque(maxlen=1)  # (path, headers, body bytes)
        self.turns = deque()
        self.numbers = itertools.count(1)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.mock = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    def script(self, *turns):
        self.turns.extend(turns)

    def anthropic(self, asynchronous=False, **options):
        return self._client("anthropic", "Anthropic", asynchronous, {"api_key": "fake", **options})

    def bedrock(self, asynchronous=False, **options):
        # Explicit credentials keep the SDK from looking for a cloud's metadata service.
        fake = {"aws_access_key": "fake", "aws_secret_key": "fake", "aws_region": "us-east-1"}
        return self._client("anthropic", "AnthropicBedrock", asynchronous, {**fake, **options})

    def boto3(self):
        import boto3
        from botocore.config import Config

        fake = {"aws_access_key_id": "fake", "aws_secret_access_key": "fake", "region_name": "us-east-1"}
        config = Config(retries={"total_max_attempts": 1}, defaults_mode="legacy", proxies={})
        return boto3.client("bedrock-runtime", endpoint_url=self.url, config=config, **fake)

    def vertex(self, asynchronous=False, **options):
        fake = {"access_token": "fake", "project_id": "fake", "region": "us-east5", "base_url": f"{self.url}/v1"}
        return self._client("anthropic", "AnthropicVertex", asynchronous, {**fake, **options})

    def openai(self, asynchronous=False, **options):
        fake = {"api_key": "fake", "base_url": f"{self.url}/v1"}
        return self._client("openai", "OpenAI", asynchronous, {**fake, **options})

    def _client(self, sdk, name, asynchronous, options):
        make = getattr(__import__(sdk), f"Async{name}" if asynchronous else name)
        return make(**{"base_url": self.url, "max_retries": 0, **options})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True

    def do_POST(self):
        mock = self.server.mock
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        mock.received.append((self.path, dict(self.headers), raw))
        path = unquote(self.path.partition("?")[0])
        if path.endswith("count_tokens"):
            return self._send_json(200, {"input_tokens": len(raw) // 4})
        api, request = _standard_request(path, json.loads(raw))
        exchange = {"timestamp": time.time(), "status": 200, "request": request}
        mock.exchanges.append(exchange)
        if reason := refusal(request):
            turn = Turn(status=400, error=reason)
        else:
            turn = mock.turns.popleft() if mock.turns else mock.model(request)
        time.sleep(turn.seconds)
        if turn.status != 200:
            error = {"type": "error", "error": {"type": "invalid_request_error", "message": turn.error}}
            exchange.update(status=turn.status, response=error)
            return self._send_json(turn.status, error)
        response, events = REPLIES[api](request, turn, next(mock.numbers))
        if request.get("stream"):
            events = list(events)
            exchange["response_sse"] = "".join(sse(event) for event in events if not isinstance(event, float))
            return self._send_stream(events, aws="/model/" in path)
        time.sleep(sum(search.seconds for search in turn.searches))
        exchange.update(response=response, latency_ms=(time.time() - exchange["timestamp"]) * 1000)
        return self._send_json(200, response)

    def _begin(self, status, headers):
        self.send_response(status)
        if self.server.mock.compress:
            self.send_header("Content-Encoding", "gzip")
        if self.path.startswith("/model/"):
            self.send_header("x-amzn-RequestId", uuid.uuid4().hex)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _send_json(self, status, value):
        body = json.dumps(value).encode()
        body = gzip.compress(body) if self.server.mock.compress else body
        self._begin(status, {"Content-Type": "application/json", "Content-Length": len(body), "retry-after-ms": 1})
        self.wfile.write(body)

    def _send_stream(self, events, aws):
        """A float among the events is a pause in seconds."""
        kind = "application/vnd.amazon.eventstream" if aws else "text/event-stream"
        self._begin(200, {"Content-Type": kind, "Transfer-Encoding": "chunked"})
        packer = zlib.compressobj(wbits=31) if self.server.mock.compress else None
        for event in events:
            if isinstance(event, float):
                time.sleep(event)
                continue
            data = aws_frame(event) if aws else sse(event).encode()
            self._send_chunk(packer.compress(data) + packer.flush(zlib.Z_SYNC_FLUSH) if packer else data)
        if packer:
            self._send_chunk(packer.flush())
        self._send_chunk(b"")

    def _send_chunk(self, data):
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))


def _standard_request(path, body):
    """Bedrock and Vertex move part of the body into the path."""
    if path.startswith("/model/"):
        model, _, action = path.removeprefix("/model/").rpartition("/")
        if action.startswith("converse"):
            return "converse", {**body, "modelId": model, "stream": action != "converse"}
        return "messages", {**body, "model": model, "stream": action != "invoke"}
    if "/publishers/anthropic/models/" in path:
        return "messages", {**body, "model": path.rpartition("/")[2].rpartition(":")[0]}
    return path.rpartition("/")[2], body


def tokens_billed(exchanges):
    """The mock's own count of prompt and output tokens."""
    prompt = output = 0
    for exchange in exchanges:
        lines = exchange.get("response_sse", "").splitlines()
        bodies = [json.loads(line[6:]) for line in lines if line.startswith("data: {")] or [exchange["response"]]
        usage = [usage for body in bodies if (usage := body.get("response", body.get("metadata", body)).get("usage"))][
            -1
        ]
        prompt += usage.get("input_tokens") or usage.get("prompt_tokens") or usage["inputTokens"]
        output += usage.get("output_tokens") or usage.get("completion_tokens") or usage["outputTokens"]
    return prompt, output


def sse(event):
    if event == "[DONE]":
        return "data: [DONE]\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def aws_frame(event):
    """Anthropic's events are wrapped in a chunk. Converse's are named by the frame."""
    wrapped = {"chunk": {"bytes": base64.b64encode(json.dumps(event).encode()).decode()}}
    [(name, content)] = (wrapped if "type" in event else event).items()
    fields = {b":event-type": name.encode(), b":content-type": b"application/json", b":message-type": b"event"}
    headers = b"".join(
        bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value for name, value in fields.items()
    )
    payload = json.dumps(content).encode()
    prelude = struct.pack(">II", len(headers) + len(payload) + 16, len(headers))
    frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))
