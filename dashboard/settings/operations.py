"""The public address, logs, metrics and traces."""

from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from dashboard.settings.environment import env, listed, whole_number


def _public_url() -> str:
    text = env.str("CODEACT_PUBLIC_URL", "").strip()
    if not text:
        return ""
    try:
        url = urlsplit(text)
        usual_port = url.port is None or (url.scheme, url.port) in (("http", 80), ("https", 443))
        host = url.netloc.lower().removesuffix(f":{url.port}" if usual_port else "")
        if url.scheme in ("http", "https") and url.hostname and not (url.path.strip("/") or url.username):
            # As a browser writes it in the Origin header.
            return f"{url.scheme}://{host.encode('idna').decode()}"
    except ValueError:
        pass
    raise ImproperlyConfigured(
        "CODEACT_PUBLIC_URL must be a scheme and a host with no path, such as https://codeact.example.com."
    )


CODEACT_PUBLIC_URL = _public_url()
# The server adds its own addresses as clients reach it on them.
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *listed("CODEACT_ALLOWED_HOSTS")]
if CODEACT_PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(CODEACT_PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [CODEACT_PUBLIC_URL]

# The server speaks no TLS itself, so an https address means that a proxy stands in front of it.
_BEHIND_TLS = CODEACT_PUBLIC_URL.startswith("https:")
CODEACT_PROXY_COUNT = whole_number("CODEACT_PROXY_COUNT", int(_BEHIND_TLS), least=0)
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _BEHIND_TLS
if _BEHIND_TLS:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = 180 * 24 * 3600

CODEACT_SEND_TIMEOUT = whole_number("CODEACT_SEND_TIMEOUT", 60)
CODEACT_METRICS_TOKEN = env.str("CODEACT_METRICS_TOKEN", "").strip()

_LOG_LEVEL = env.str("CODEACT_LOG_LEVEL", "").strip().upper() or "INFO"
if _LOG_LEVEL not in ("DEBUG", "INFO", "WARNING", "ERROR"):
    raise ImproperlyConfigured("CODEACT_LOG_LEVEL must be debug, info, warning or error.")

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "line": {
            "()": "dashboard.operations.logs.Formatter",
            "fmt": "%(asctime)s %(levelname)s %(name)s%(run)s %(message)s",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
    # Below warnings, libraries log addresses, headers and prompts.
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "codeact_app": {"level": _LOG_LEVEL},
        "dashboard": {"level": _LOG_LEVEL},
        # While Redis is away this prints a traceback every second; `broadcast` logs one line.
        "channels_redis": {"level": "CRITICAL"},
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
    },
}
