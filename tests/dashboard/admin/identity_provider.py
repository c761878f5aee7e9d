"""An OpenID Connect provider on loopback. It signs in whoever `claims` describes, without asking."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

CLIENT_ID, CLIENT_SECRET = "dashboard", "client-secret"


class IdentityProvider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.issuer = f"http://127.0.0.1:{self.server_port}/tenant/v2.0"
        self.key = rsa.generate_private_key(65537, 2048)
        self.claims, self.discovery, self.challenges = {}, {}, {}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, issuer = urlsplit(self.path), self.server.issuer
        if url.path.endswith("/authorize"):
            query, code = dict(parse_qsl(url.query)), secrets.token_hex()
            self.server.challenges[code] = query["code_challenge"]
            back = f"{query['redirect_uri']}?{urlencode({'code': code, 'state': query['state']})}"
            self.reply(302, {}, Location=back)
        elif url.path.endswith("/keys"):
            key = jwt.algorithms.RSAAlgorithm.to_jwk(self.server.key.public_key(), as_dict=True)
            self.reply(200, {"keys": [key | {"kid": "1", "alg": "RS256"}]})
        else:
            endpoints = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "keys"}
            found = {name: f"{issuer}/{path}" for name, path in endpoints.items()}
            self.reply(200, {"issuer": issuer, **found, **self.server.discovery})

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["content-length"])).decode()))
        proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
        challenge = self.server.challenges.pop(form["code"], None)
        if (form["client_secret"], proof.decode().rstrip("=")) != (CLIENT_SECRET, challenge):
            return self.reply(400, {"error": "invalid_grant"})
        claims = {"iss": self.server.issuer, "aud": CLIENT_ID, "exp": time.time() + 600, **self.server.claims}
        token = jwt.encode(claims, self.server.key, "RS256", {"kid": "1"})
        return self.reply(200, {"access_token": "unused", "id_token": token})

    def reply(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass
