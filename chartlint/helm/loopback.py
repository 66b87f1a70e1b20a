"""Serves a `Discovery` on loopback for the length of one helm run.

It runs in threads of the process that waits for helm. That process does nothing else meanwhile, so the server never
competes with busy Python for the interpreter.
"""

import json
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any
from urllib.parse import unquote

from chartlint.helm.discovery import Discovery
from chartlint.system import reads

_NOT_FOUND = {
    "kind": "Status",
    "apiVersion": "v1",
    "status": "Failure",
    "message": "the server could not find the requested resource",
    "reason": "NotFound",
    "code": 404,
}


@contextmanager
def kubeconfig_for(discovery: Discovery) -> Iterator[str]:
    with _Server(discovery) as server:
        accepting = threading.Thread(target=server.accept_until_done, daemon=True)
        accepting.start()
        try:
            yield json.dumps(
                {
                    "current-context": "target",
                    "contexts": [{"name": "target", "context": {"cluster": "target"}}],
                    "clusters": [{"name": "target", "cluster": {"server": f"http://127.0.0.1:{server.port}"}}],
                }
            )
        finally:
            server.stop()
            accepting.join()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # a Helm without aggregated discovery asks for all groups at once

    def __init__(self, discovery: Discovery) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.discovery = discovery
        self.port: int = self.socket.getsockname()[1]
        self._done = False

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer's own looks up the host's name, which can take seconds

    def accept_until_done(self) -> None:
        while not self._done:
            self.handle_request()

    def stop(self) -> None:
        """Stop at once. `shutdown` would wait for the next poll."""
        self._done = True
        with reads.unrecorded():
            socket.create_connection(("127.0.0.1", self.port)).close()

    def handle_error(self, *_: Any) -> None:
        """Helm drops its connections when it exits; any other failure shows in Helm's own error."""


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_GET(self) -> None:
        discovery, path = self.server.discovery, unquote(self.path.partition("?")[0])
        wanted = self.headers.get("Accept", "").partition(",")[0]
        is_aggregated = path in ("/api", "/apis") and "as=APIGroupDiscoveryList" in wanted
        answer = discovery.aggregated(path) if is_aggregated else discovery.answer(path)
        body = json.dumps(answer or _NOT_FOUND).encode()
        self.send_response_only(200 if answer else 404)
        self.send_header("Content-Type", wanted if is_aggregated else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass
