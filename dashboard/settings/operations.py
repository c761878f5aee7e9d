"""The public address, logs, metrics and traces."""

from dashboard.settings.environment import env

CODEACT_PUBLIC_URL = env.str("CODEACT_PUBLIC_URL", "").rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
