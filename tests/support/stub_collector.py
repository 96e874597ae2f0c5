"""A collector that keeps what it is sent, and misbehaves on request. With `forward_to`, a tap before a real one."""

import gzip
import http.client
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


def http_answer(status, body=b"", **headers):
    fields = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.0 {status} X\r\nContent-Length: {len(body)}\r\n{fields}\r\n".encode() + body


class StubCollector:
    def __init__(self, forward_to=None, listening=True):
        self.forward_to = forward_to
        self.lines = []
        self.posts = []  # (headers, decompressed body) of every attempt
        self.catalogs = set()
        self.assignments = http_answer(404)  # the answer to any GET, or a function of its path
        self.gets = []  # (path, headers)
        self.misbehave = lambda lines: None  # returns the bytes to answer with instead
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self._server.stub = self
        self._server.server_bind()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self._listening = False
        if listening:
            self.listen()

    def listen(self):
        """Until this, the port is ours but refuses connections."""
        self._server.server_activate()
        self._listening = True
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        if self._listening:
            self._server.shutdown()
        self._server.server_close()

    @property
    def wire(self):
        return "".join(f"{headers}{body.decode()}" for headers, body in self.posts)

    def answer(self, path, headers, packed):
        body = gzip.decompress(packed)
        self.posts.append((headers, body))
        lines = [json.loads(line) for line in body.splitlines()]
        if (instead := self.misbehave(lines)) is not None:
            return instead
        self.lines += lines
        if self.forward_to:
            connection = http.client.HTTPConnection(urlsplit(self.forward_to).netloc, timeout=60)
            connection.request("POST", path, packed, {name: headers[name] for name in headers if name != "Host"})
            response = connection.getresponse()
            return http_answer(response.status, response.read())
        self.catalogs |= {line["tools_digest"] for line in lines if "tools" in line.get("request", {})}
        unknown = {line["tools_digest"] for line in lines if "tools_digest" in line} - self.catalogs
        receipt = {"accepted": len(lines), "duplicates": 0, "rejected": [], "unknown_catalogs": sorted(unknown)}
        return http_answer(200 if path == "/v1/exchanges" else 404, json.dumps(receipt).encode())


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.stub.gets.append((self.path, dict(self.headers)))
        answer = self.server.stub.assignments
        self.wfile.write(answer(self.path) if callable(answer) else answer)

    def do_POST(self):
        packed = self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(self.server.stub.answer(self.path, dict(self.headers), packed))
