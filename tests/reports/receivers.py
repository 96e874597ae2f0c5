"""A mail server and a webhook on loopback, which keep what they are sent."""

import base64
import email
import email.policy
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

SECRET = "s3cret-hook-token"


class Mailbox:
    """`replies` has the answer for each address that it does not take. With a `tls` context it demands STARTTLS."""

    def __init__(self, tls=None):
        self.messages, self.asked, self.delivered, self.replies = [], [], [], {}
        self._tls = tls
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self._server = Controller(
            self, hostname="127.0.0.1", port=self._port, ready_timeout=60, tls_context=tls, require_starttls=bool(tls)
        )
        self._server.start()

    def url(self, to="platform@example.org"):
        scheme = "mailtos" if self._tls else "mailto"
        return f"{scheme}://127.0.0.1:{self._port}?from=toolpin@example.org&to={to}"

    async def handle_RCPT(self, server, session, envelope, address, options):
        self.asked.append(address)
        if address not in self.replies:
            envelope.rcpt_tos.append(address)
        return self.replies.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        self.delivered += envelope.rcpt_tos
        return "250 OK"

    def close(self):
        self._server.stop()


class Webhook:
    def __init__(self):
        self.status = 200
        self.attempts = 0
        self.messages = []
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                status = hook.status
                message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                if status == 200:
                    files = {file["filename"]: base64.b64decode(file["base64"]) for file in message["attachments"]}
                    hook.messages.append(message | {"path": self.path, "files": files})
                hook.attempts += 1
                self.send_response(status)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def url(self, path="all"):
        return f"json://127.0.0.1:{self._server.server_port}/{SECRET}/{path}"

    def close(self):
        self._server.shutdown()
        self._server.server_close()
