"""A loopback web server that records requests. A path answers as `routes` says, or with the request."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class WebServer(ThreadingHTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.requests, self.bodies = [], []
        self.routes = {}  # Path: (status, headers, bytes or an iterator of bytes), or a function for that.

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        self.server.bodies.append(data := self.rfile.read(int(self.headers.get("content-length", 0))))
        request = {
            "method": self.command,
            "target": self.path,
            "headers": {name.lower(): value for name, value in self.headers.items()},
            "body": data.decode(errors="replace"),
        }
        self.server.requests.append(request)
        echo = (200, {"content-type": "application/json"}, json.dumps(request).encode())
        route = self.server.routes.get(self.path.partition("?")[0], echo)
        if not (reply := route(request) if callable(route) else route):
            return  # Hangs up.
        status, headers, body = reply
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            for chunk in [body] if isinstance(body, bytes) else body:
                self.wfile.write(chunk)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, *arguments):
        pass
