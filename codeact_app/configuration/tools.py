"""A tool's table is flat: the columns that all tools share, and the keys of its kind."""

from collections.abc import Iterable
from contextlib import suppress
from copy import copy
from typing import Any

from asgiref.sync import async_to_sync

from codeact_app.configuration import secrets, urls, values
from codeact_app.configuration.section import Section, Table
from codeact_app.configuration.toolsets import follow_toolset, users_of
from codeact_app.errors import SetupError
from codeact_app.models import ApprovalMode, Credential, Tool, Toolset
from codeact_app.storage import vault


def kinds() -> dict[str, Any]:
    from codeact_app.tools import KINDS  # Slow to import.

    return KINDS


def config_of(row: Tool) -> Any:
    return kinds()[row.kind].Config.model_validate(row.config)


def read_only_by_default(row: Tool) -> bool:
    return not kinds()[row.kind].may_change_things(config_of(row))


def asks_by_default(row: Tool) -> str:
    return (ApprovalMode.NEVER if row.read_only else ApprovalMode.ALWAYS).value


def function_names(row: Tool) -> list[str]:
    from codeact_app.tools import build

    # An HTTP tool is one function of its own name. An agent may have thousands, which are slow to build.
    if row.kind != Tool.Kind.HTTP:
        with suppress(SetupError):
            return [function.name for function in build(row)]
    return [row.name.replace("-", "_")]


def arguments_by_function(row: Tool) -> dict[str, dict[str, Any]]:
    """The schema of each argument of each of a tool's functions, even while its secrets are not set."""
    from codeact_app.tools import build  # Slow to import.

    stand_in = copy(row)
    if names := kinds()[row.kind].secret_names(config_of(row)):
        stand_in.sealed_secrets = vault.seal(dict.fromkeys(names, "not the real secret"))
    return {
        function.name: {
            name: schema if isinstance(schema, dict) else {}
            for name, schema in function.parameters().get("properties", {}).items()
        }
        for function in build(stand_in)
    }


def database_fault(row: Tool) -> str:
    """Why a SQL tool's database cannot be opened, or refuses its saved query. Empty if all is well."""
    from codeact_app.tools import kind, sql  # Slow to import.

    try:
        return async_to_sync(sql.find_fault)(kind.Spec.of(row), config_of(row))
    except SetupError as error:
        return str(error)


class Tools(Section):
    key = "tools"
    model = Tool
    columns = (
        "kind",
        "description",
        "approval_mode",
        "read_only",
        "repeatable",
        "timeout_seconds",
        "max_result_bytes",
    )
    other_keys = ("credential", "toolset")
    always_shown = ("approval_mode", "read_only")

    def keys(self, table: Table) -> Iterable[str]:
        # While the kind is wrong, that is the only fault worth naming.
        kind = kinds().get(str(table.get("kind")))
        return [*self.columns, *self.other_keys, *(kind.Config.model_fields if kind else table)]

    def dump(self, row: Tool) -> Table:
        config = config_of(row).model_dump(exclude_defaults=True)
        own = {key: values.in_order(value) for key, value in config.items()}
        return {"kind": row.kind} | own | super().dump(row)

    def dump_others(self, row: Tool) -> Table:
        return {key: str(getattr(row, key) or "") for key in self.other_keys}

    def load_others(self, row: Tool, table: Table) -> None:
        from codeact_app.tools import validate

        earlier = Tool.objects.filter(pk=row.pk, kind=Tool.Kind.MCP).first()
        row.config = {
            key: value for key, value in table.items() if key not in (*self.columns, *self.other_keys)
        }
        for key, model in (("credential", Credential), ("toolset", Toolset)):
            setattr(row, key, values.one_named(key, model, table[key]) if table.get(key) else None)
        validate(row)
        if name := urls.secret_parameter(row.config.get("url", "")):
            place = "secret query parameters (secret_query)" if row.kind == "http" else "secret headers"
            values.refuse(
                "url",
                f"The value of {name} looks like a secret, and a URL is stored and logged in clear. "
                f"Take it out, and give it under {place}.",
            )
        # An MCP server's tools are reviewed in the admin panel, so a table need not repeat them.
        if earlier and row.kind == earlier.kind and self.destination(earlier) == self.destination(row):
            row.config.setdefault("tools", earlier.config.get("tools", []))
        row.config = config_of(row).model_dump(exclude_defaults=True)
        if "read_only" not in table:
            row.read_only = read_only_by_default(row)
        if "approval_mode" not in table:
            row.approval_mode = asks_by_default(row)

    def link(self, row: Tool, table: Table) -> None:
        follow_toolset(row)

    def secret_names(self, row: Tool) -> list[str]:
        return kinds()[row.kind].secret_names(config_of(row))

    def destination(self, row: Tool) -> str:
        return f"{row.kind} {kinds()[row.kind].destination(config_of(row))}"

    def rows_to_recheck(self, row: Any) -> Iterable[Any]:
        return [*row.agents.all(), *row.policies.all()]

    def dependents(self, row: Any) -> list[Any]:
        return users_of([row])

    def warnings(self, row: Tool) -> list[str]:
        notes = secrets.warnings_for_tools(self, row)
        if row.credential and not secrets.stored(row.credential):
            notes.append(f"The secret of its credential {row.credential} is not set.")
        # A server is only reached when an admin asks for a test.
        if row.kind == Tool.Kind.SQL and row.config.get("path") and (fault := database_fault(row)):
            notes.append(fault)
        if row.kind == Tool.Kind.MCP and not row.config.get("tools"):
            notes.append("None of the server's tools is enabled yet. Review them on this tool's page.")
        return notes
