"""An OAuth 2 token endpoint for the loopback web server, on oauthlib's own server side."""

import base64
from types import SimpleNamespace
from urllib.parse import unquote_plus

from oauthlib.oauth2 import BackendApplicationServer, RequestValidator


class TokenServer(RequestValidator):
    def __init__(self, web, secret, basic=True, life=3600):
        self.secret, self.basic, self.issued = secret, basic, []
        self.url = f"{web.url}/token"
        self.endpoint = BackendApplicationServer(self, token_expires_in=lambda request: life)
        web.routes["/token"] = self.answer

    def answer(self, sent):
        headers, body, status = self.endpoint.create_token_response(
            self.url, sent["method"], sent["body"], sent["headers"]
        )
        return status, headers, body.encode()

    def authenticate_client(self, request):
        given = [request.client_id, request.client_secret]
        if self.basic:
            pair = base64.b64decode(request.headers.get("authorization", "").removeprefix("Basic "))
            given = [unquote_plus(part) for part in pair.decode().split(":")]
        request.client = SimpleNamespace(client_id="dashboard")
        return given == ["dashboard", self.secret]

    def validate_grant_type(self, client_id, grant_type, *_):
        return grant_type == "client_credentials"

    def get_default_scopes(self, *_):
        return []

    def validate_scopes(self, client_id, scopes, *_):
        return scopes == ["orders"]

    def save_bearer_token(self, token, *_):
        self.issued.append(token["access_token"])
