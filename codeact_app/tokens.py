"""API tokens are random, so one round of SHA-256 is enough to store them."""

import hashlib

from codeact_app.models import User


def token_digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def user_for_token(token: str) -> User | None:
    holders = User.objects.filter(
        tokens__sha256=token_digest(token), tokens__revoked_at__isnull=True, is_active=True
    )
    return next(iter(holders), None)
