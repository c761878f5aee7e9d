"""Credentials, each of which many tools can use."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from asgiref.sync import async_to_sync
from django.utils import timezone

from codeact_app.configuration import secrets
from codeact_app.configuration.section import Section, Table
from codeact_app.configuration.values import refuse
from codeact_app.errors import SetupError
from codeact_app.models import Credential

Kind = Credential.Kind
_KEYS_OF = {
    Kind.HEADER: ("header",),
    Kind.QUERY: ("parameter",),
    Kind.OAUTH2_CLIENT: ("token_url", "client_id", "scope", "audience", "resource"),
}
_REQUIRED = ("header", "parameter", "token_url", "client_id")


def token_fault(row: Credential) -> str:
    """Why an OAuth 2 credential gets no token. Empty if it gets one."""
    from codeact_app.monty import ToolError  # Slow to import.
    from codeact_app.tools import authorising, credentials  # Slow to import.

    try:
        credential = credentials.live(row)
        credential.fresh_until = 0
        async_to_sync(authorising.token_for)(credential)
    except (ToolError, SetupError) as error:
        return str(error)
    return ""


class Credentials(Section):
    key = "credentials"
    model = Credential
    columns = ("kind", "origin", *(key for keys in _KEYS_OF.values() for key in keys))

    def load_others(self, row: Credential, table: Table) -> None:
        from codeact_app.tools import origins  # Slow to import.

        for kind, keys in _KEYS_OF.items():
            for key in keys:
                if kind != row.kind and table.get(key):
                    refuse(key, f"Only the kind {kind} has it.")
                if kind == row.kind and key in _REQUIRED and not getattr(row, key):
                    refuse(key, "It is required.")
        with _refusing("origin"):
            origins.check_fit_for_secrets("origin", origin := origins.checked_domain(row.origin))
        row.origin = str(origin)
        with _refusing("header"):
            origins.check_header_names("header", [row.header])
        if row.token_url:
            with _refusing("token_url"):
                origins.check_fit_for_secrets("token_url", origins.checked_url(row.token_url))

    def link(self, row: Any, table: Table) -> None:
        """The first point at which the row has its new secret."""
        from codeact_app.tools.origins import is_header_value  # Slow to import.

        if row.kind == Kind.HEADER and not is_header_value(secrets.stored(row).get("value", "")):
            refuse(secrets.fault_key("value"), "It must be one line of ASCII.")
        row.tools.update(updated_at=timezone.now())  # Agents load their tools again when these change.

    def rows_to_recheck(self, row: Credential) -> list[Credential]:
        return [row]

    def check_fit(self, row: Any) -> None:
        from codeact_app.tools import registry  # Slow to import.

        for tool in row.tools.all():
            with _refusing("origin", f"The tool {tool} uses this credential. "):
                registry.check_credential(tool)

    def secret_names(self, row: Credential) -> list[str]:
        return [row.secret_name]

    def destination(self, row: Credential) -> str:
        return f"{row.kind} {row.origin} {row.token_url}"

    def warnings(self, row: Credential) -> list[str]:
        return secrets.warnings_for_tools(self, row)


@contextmanager
def _refusing(key: str, preface: str = "") -> Iterator[None]:
    try:
        yield
    except SetupError as error:
        refuse(key, f"{preface}{error}")
