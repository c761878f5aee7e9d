"""Log lines carry the run they belong to, and no credentials."""

import copy
import logging
import re
import sys
import traceback

_SECRETS = [
    re.compile(pattern)
    for pattern in (
        r"(/accounts/(?:first-admin|set-password)/)[^\s'\"]+",
        r"(://)[^\s/'\"]+(?=@)",  # A URL's user and password.
        r"(?<=[\w/])(\?)[\w%.-]+=[^\s'\"]*",  # A URL's query.
        r"\b(Bearer )[\w.~+/=-]+",
        r"\b(codeact_)[\w-]{43}",  # An API token.
    )
]


def redact(text: str) -> str:
    for secret in _SECRETS:
        text = secret.sub(r"\1[hidden]", text)
    return text


class Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # Looked up, not imported, to keep start-up quick. If it is not loaded, no run is under way.
        current_run = getattr(sys.modules.get("codeact_app.runtime.context"), "current_run", None)
        run_id = current_run and current_run.get(None)
        record.run = f" run={run_id}" if run_id else ""
        if record.exc_info and record.name == "codeact_app.monty" and not _debugging():
            record = _without_exception_text(record)
        # Indenting keeps text from a person or a model from passing as a log line of its own.
        return redact(super().format(record)).replace("\r", "\\r").replace("\n", "\n  ")


def _debugging() -> bool:
    return logging.getLogger("codeact_app.monty").isEnabledFor(logging.DEBUG)


def _without_exception_text(record: logging.LogRecord) -> logging.LogRecord:
    """A Python tool's exception may quote credentials of its own, which `redact` cannot know."""
    error = record.exc_info[1] if record.exc_info else None
    frames = "".join(traceback.format_tb(error.__traceback__ if error else None))
    record = copy.copy(record)
    record.exc_info = None
    record.exc_text = f"{frames}{type(error).__name__} (CODEACT_LOG_LEVEL=DEBUG shows its text)"
    return record
