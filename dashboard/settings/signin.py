"""Passwords, throttling and single sign-on."""

import hashlib
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from dashboard.settings.environment import env, whole_number

SIGNIN_APPS = ["allauth", "allauth.account", "allauth.socialaccount"]
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
LOGIN_URL = ACCOUNT_LOGOUT_REDIRECT_URL = "/accounts/login/"
LOGIN_REDIRECT_URL = "/"
SESSION_COOKIE_AGE = whole_number("CODEACT_SESSION_HOURS", 7 * 24) * 3600
PASSWORD_RESET_TIMEOUT = 3 * 24 * 3600

_VALIDATORS = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_VALIDATORS}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": f"{_VALIDATORS}.UserAttributeSimilarityValidator"},
    {"NAME": f"{_VALIDATORS}.CommonPasswordValidator"},
    {"NAME": f"{_VALIDATORS}.NumericPasswordValidator"},
]

ACCOUNT_ADAPTER = "dashboard.accounts.adapters.AccountAdapter"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_RATE_LIMITS = {"login": "120/m/ip", "login_failed": "20/m/ip,5/5m/key"}
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "codeact_cache",
        # Past this, live entries are dropped: guessing at many names must not erase one name's count.
        "OPTIONS": {"MAX_ENTRIES": 50_000},
    }
}


def _issuer() -> str:
    issuer = env.str("CODEACT_OIDC_ISSUER", "").strip()
    if not issuer:
        return ""
    url = urlsplit(issuer)
    if url.scheme != "https" and not (url.scheme == "http" and url.hostname in ("localhost", "127.0.0.1")):
        raise ImproperlyConfigured("CODEACT_OIDC_ISSUER must be an https URL.")
    if url.path.strip("/").partition("/")[0] in ("common", "organizations", "consumers"):
        raise ImproperlyConfigured("CODEACT_OIDC_ISSUER must name one tenant, by its id.")
    if not env.str("CODEACT_OIDC_CLIENT_ID", "").strip():
        raise ImproperlyConfigured("CODEACT_OIDC_ISSUER is set, so CODEACT_OIDC_CLIENT_ID is needed too.")
    return issuer.rstrip("/")


CODEACT_OIDC_ISSUER = _issuer()
CODEACT_OIDC_NAME = env.str("CODEACT_OIDC_NAME", "").strip() or "single sign-on"
# Accounts are stored under this id. The same subject at another issuer is another person.
CODEACT_OIDC_PROVIDER_ID = "oidc-" + hashlib.sha256(CODEACT_OIDC_ISSUER.encode()).hexdigest()[:16]

SOCIALACCOUNT_ADAPTER = "dashboard.accounts.adapters.SignOnAdapter"
# A link, because the CSP's form-action would block a form's redirect to the provider.
SOCIALACCOUNT_LOGIN_ON_GET = True
if CODEACT_OIDC_ISSUER:
    SIGNIN_APPS.append("allauth.socialaccount.providers.openid_connect")
    SOCIALACCOUNT_PROVIDERS = {
        "openid_connect": {
            "APPS": [
                {
                    "provider_id": CODEACT_OIDC_PROVIDER_ID,
                    "name": CODEACT_OIDC_NAME,
                    "client_id": env.str("CODEACT_OIDC_CLIENT_ID").strip(),
                    "secret": env.str("CODEACT_OIDC_CLIENT_SECRET", "").strip(),
                    "settings": {
                        "server_url": CODEACT_OIDC_ISSUER,
                        "oauth_pkce_enabled": True,
                        "fetch_userinfo": False,
                    },
                }
            ]
        }
    }
