"""How allauth is narrowed: no sign-up, no email, and one identity provider that never claims an account."""

import logging
import re
import secrets
from contextlib import suppress
from typing import Any, NoReturn

from allauth.account.adapter import DefaultAccountAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.http import HttpRequest

from codeact_app.actions import audit, people
from codeact_app.errors import NotPermitted
from codeact_app.models import User

logger = logging.getLogger(__name__)


class AccountAdapter(DefaultAccountAdapter):
    error_messages = DefaultAccountAdapter.error_messages | {
        "username_password_mismatch": "The username or the password is wrong.",
        "too_many_login_attempts": "Too many failed attempts. Try again in five minutes.",
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def add_message(self, *args: Any, **kwargs: Any) -> None:
        """The top bar already says who is signed in."""

    def login(self, request: HttpRequest, user: Any) -> None:
        super().login(request, user)
        people.record_sign_in(user, self.get_client_ip(request))

    def authentication_failed(self, request: HttpRequest, **credentials: Any) -> None:
        people.record_failed_sign_in(credentials.get("username", ""), self.get_client_ip(request))

    def respond_user_inactive(self, request: HttpRequest, user: Any) -> NoReturn:
        raise NotPermitted("This account is switched off. Ask an admin to make it active.")


class SignOnAdapter(DefaultSocialAccountAdapter):
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        claims = sociallogin.account.extra_data.get("id_token", {})
        if str(claims.get("iss")).rstrip("/") != settings.CODEACT_OIDC_ISSUER:
            refuse_sign_on(f"the ID token's issuer is {claims.get('iss')!r}")
        if not sociallogin.is_existing:
            with audit.one_at_a_time():
                sociallogin.user = people.admit_sign_on(
                    User(username=_free_name(claims), email=_email(claims))
                )
                sociallogin.save(request, connect=True)

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, error: Any = None, exception: Any = None, **_: Any
    ) -> NoReturn:
        refuse_sign_on(
            repr((exception and (exception.__cause__ or exception)) or request.GET.get("error", error))
        )


def refuse_sign_on(cause: str) -> NoReturn:
    logger.warning("Single sign-on failed: %s", cause)
    raise NotPermitted("Single sign-on did not succeed. Try again; an admin can find the cause in the log.")


def _free_name(claims: dict[str, Any]) -> str:
    """A name or address is only a label: one that is taken never leads to that account."""
    given = claims.get("preferred_username") or claims.get("email") or claims["sub"]
    name = re.sub(r"[^\w.@+-]+", "-", User.normalize_username(str(given)))[:120]
    taken = User.objects.filter(username__iexact=name).exists()
    return f"{name}-sso-{secrets.token_hex(3)}" if taken else name


def _email(claims: dict[str, Any]) -> str:
    with suppress(ValidationError):
        validate_email(email := str(claims.get("email", "")))
        return email if len(email) <= 254 else ""
    return ""
