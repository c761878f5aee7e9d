"""API tokens are random, so one round of SHA-256 is enough to store them."""

import hashlib

from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from codeact_app.models import User, rows


def token_digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def user_for_token(token: str) -> User | None:
    return next(iter(_holders(token_digest(token))), None)


def bearer_token(authorization: str) -> str | None:
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


@rows.prepared
def _holders(sha256: str) -> QuerySet[User]:
    unexpired = Q(tokens__expires_at=None) | Q(tokens__expires_at__gt=Now())
    return User.objects.filter(unexpired, tokens__sha256=sha256, tokens__revoked_at=None, is_active=True)
