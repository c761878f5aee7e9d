"""Why a command failed, in a sentence or two. Works even if the settings did not load."""

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured, ValidationError
from django.core.management import CommandError
from django.db import Error as DatabaseError
from django.db import connection

from codeact_app.errors import Refusal, SetupError
from codeact_app.storage.disk import explain_full_disk
from dashboard.operations.logs import redact


def explain(error: Exception) -> str:
    return redact(_cause(error))


def _cause(error: Exception) -> str:
    if isinstance(error, Refusal | SetupError | ImproperlyConfigured | CommandError):
        return str(error)
    if isinstance(error, ValidationError):
        return " ".join(error.messages)
    if isinstance(error, OSError | DatabaseError) and (full_disk := explain_full_disk(error)):
        return full_disk
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else str(error)
    if isinstance(error, DatabaseError):
        fix = (
            "Check that PostgreSQL is running, and DATABASE_URL."
            if connection.vendor == "postgresql"
            else f"Check that {settings.CODEACT_DATA_DIR} can be written; if it is damaged, restore a backup."
        )
        return f"The database cannot be used: {' '.join(str(error).split()).rstrip('.')}. {fix}"
    return f"{type(error).__name__}: {error} (--traceback shows where)"
