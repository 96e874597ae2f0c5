"""An MCP server over HTTPS on loopback, for as long as a command runs: `remote_server.py TOOLS.json PEM COMMAND...`."""

import json
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8443  # always free, since each run has a network of its own


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))
        reply = {"error": {"code": -32601, "message": "Method not found"}}
        if message.get("method") == "initialize":
            version, about = message["params"]["protocolVersion"], {"name": "remote", "version": "1"}
            reply = {"result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about}}
        elif message.get("method") == "tools/list":
            reply = {"result": json.loads(Path(sys.argv[1]).read_text())}
        self.send_response(200 if "id" in message else 202)
        self.send_header("content-type", "application/json")
        self.end_headers()
        if "id" in message:
            self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}).encode())

    def do_GET(self):
        self.send_error(405)


if __name__ == "__main__":
    server, context = ThreadingHTTPServer(("127.0.0.1", PORT), Handler), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(sys.argv[2])
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sys.exit(subprocess.run(sys.argv[3:]).returncode)
