"""A refunds API on loopback. It ignores idempotency keys, so every request that it accepts pays."""

import json
import threading
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOOLS = """
[tools.refund]
kind = "http"
description = "Refund a customer."
method = "POST"
url = "{url}/refunds"
approval_mode = "always_require"
parameters = [{{ name = "customer", type = "string" }}, {{ name = "amount", type = "number" }}]

[tools.look_up]
kind = "http"
description = "Look a customer up."
method = "GET"
url = "{url}/customers"
approval_mode = "never_require"
read_only = true
parameters = [{{ name = "name", type = "string" }}]
"""


class Shop(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.tools = TOOLS.format(url=f"http://127.0.0.1:{self.server_port}")
        self.answering = threading.Event()
        self.reset()

    def reset(self):
        self.payments, self.looked_up = [], []
        self.refuses_after = None  # With this many payments made, it answers 429.
        self.hangs_at = None  # It makes the payment of this number, and answers once `answering` is set.
        self.answering.set()
        self.answering = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.reset()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Tests kill its client."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.looked_up.append(self.path)
        self._answer(200, {"known": True})

    def do_POST(self):
        shop = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])), parse_float=Decimal)
        if len(shop.payments) == shop.refuses_after:
            return self._answer(429, {"error": "Too many refunds today."})
        shop.payments.append((body["customer"], body["amount"]))
        if len(shop.payments) == shop.hangs_at:
            shop.answering.wait()
        return self._answer(201, {"id": f"r-{body['customer']}"})

    def _answer(self, status, body):
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
