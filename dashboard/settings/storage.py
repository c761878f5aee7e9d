"""The database, the dispatcher, the channel layer and the artifact store, for one machine or several."""

from importlib.util import find_spec
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from dashboard.settings.environment import DATA_DIR, env, whole_number

_DATABASE_URL = env.str("DATABASE_URL", "").strip()
REDIS_URL = env.str("REDIS_URL", "").strip()


def _check_cluster() -> None:
    if not _DATABASE_URL.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured(
            "DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/NAME. Leave it unset to use SQLite."
        )
    if not REDIS_URL.startswith(("redis://", "rediss://", "unix://")):
        raise ImproperlyConfigured(
            "With DATABASE_URL, set REDIS_URL too, like redis://HOST:6379/0. It carries the live updates."
        )
    if not all(map(find_spec, ("channels_redis", "procrastinate", "psycopg", "psycopg_pool"))):
        raise ImproperlyConfigured(
            "DATABASE_URL needs the `cluster` extra. Install it from the project's folder: "
            'pip install ".[cluster]"'
        )


DATABASES: dict[str, dict[str, Any]]
CHANNEL_LAYERS: dict[str, dict[str, Any]]
if _DATABASE_URL:
    _check_cluster()
    CODEACT_DISPATCHER = "codeact_app.worker.cluster.ClusterDispatcher"
    DISPATCH_APPS = ["procrastinate.contrib.django"]
    CHANNEL_LAYERS = {
        "default": {
            "BACKEND": "codeact_app.runtime.relay.RelayLayer",
            # Without the pings, a subscriber would never notice that its connection was silently lost.
            "CONFIG": {"hosts": [{"address": REDIS_URL, "health_check_interval": 10}]},
        }
    }
    DATABASES = {"default": env.db_url_config(_DATABASE_URL)}
    DATABASES["default"]["CONN_HEALTH_CHECKS"] = False
    DATABASES["default"]["OPTIONS"] = {
        "pool": {
            "min_size": 2,
            "max_size": whole_number("CODEACT_DATABASE_POOL", 12, least=4),
            "timeout": 10,
            # Giving up early lets the next request connect, where backing off would outlast the outage.
            "reconnect_timeout": 2,
        },
        "connect_timeout": 5,
        # A stalled process must not hold a run's row against the worker that replaces it.
        "options": "-c idle_in_transaction_session_timeout=10s",
        **DATABASES["default"].get("OPTIONS", {}),
    }
else:
    CODEACT_DISPATCHER = "codeact_app.worker.local.LocalDispatcher"
    DISPATCH_APPS = []
    CHANNEL_LAYERS = {"default": {"BACKEND": "codeact_app.runtime.layer.LocalLayer"}}
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": DATA_DIR / "codeact.sqlite3",
            "OPTIONS": {
                "transaction_mode": "IMMEDIATE",
                "timeout": 30,
                # FULL: a power cut must not undo the record that an effect has started.
                # Each thread has its own cache (in KiB), of pages that the system caches as well.
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA cache_size=-2000",
            },
        }
    }

STORAGES = {
    "default": {
        "BACKEND": "django.core.files.storage.FileSystemStorage",
        "OPTIONS": {"location": DATA_DIR / "artifacts"},
    },
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
