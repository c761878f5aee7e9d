"""API tokens are random, so one round of SHA-256 is enough to store them."""

import hashlib
from typing import NamedTuple

from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from codeact_app.models import ApiToken, User, rows


def token_digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


class Client(NamedTuple):
    """An outside agent, which acts for a person."""

    user: User
    name: str


def user_for_token(token: str) -> User | None:
    return next(iter(_holders(token_digest(token), ApiToken.Scope.API.value)), None)


def client_for_token(token: str) -> Client | None:
    """Such a token works nowhere else, so a client can never decide a request, whoever its person is."""
    sha256 = token_digest(token)
    for user in _holders(sha256, ApiToken.Scope.MCP.value):
        return Client(user, next((label for (label,) in _label(sha256) if label), "MCP client"))
    return None


def bearer_token(authorization: str) -> str | None:
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


@rows.prepared
def _holders(sha256: str, scope: str) -> QuerySet[User]:
    unexpired = Q(tokens__expires_at=None) | Q(tokens__expires_at__gt=Now())
    return User.objects.filter(
        unexpired, tokens__sha256=sha256, tokens__scope=scope, tokens__revoked_at=None, is_active=True
    )


@rows.prepared
def _label(sha256: str) -> QuerySet[ApiToken, tuple[str]]:
    return ApiToken.objects.filter(sha256=sha256).values_list("label")
