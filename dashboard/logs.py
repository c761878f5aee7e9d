"""Log lines carry the run they belong to, and no credentials."""

import logging
import re
import sys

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
        # No run is under way before the engine is loaded, and logging must not load it.
        current_run = getattr(sys.modules.get("codeact_app.engine.context"), "current_run", None)
        run_id = current_run and current_run.get(None)
        record.run = f" run={run_id}" if run_id else ""
        # Indenting keeps text from a person or a model from passing as a log line of its own.
        return redact(super().format(record)).replace("\r", "\\r").replace("\n", "\n  ")
