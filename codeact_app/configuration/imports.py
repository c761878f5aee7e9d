"""The entries that an import from OpenAPI becomes: one credential, one toolset and its tools."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from codeact_app.configuration import SECTIONS, Entry, Table
from codeact_app.errors import Invalid
from codeact_app.models import Tool

if TYPE_CHECKING:
    from codeact_app.tools.openapi import Operation

_SECRET_LISTS = ("secret_headers", "secret_query")
_KEPT = ("repeatable", "timeout_seconds", "max_result_bytes", "idempotency_header", "domains")
_KEPT_FOR_SAME_METHOD = ("read_only", "approval_mode")


def _origin(operation: "Operation") -> str:
    from codeact_app.tools.origins import origin_of  # Slow to import.

    return str(origin_of(operation.config["url"]))


@dataclass(frozen=True)
class SignInNeeds:
    """The secret that most operations send becomes the credential. Any other stays with its own tools."""

    origin: str
    secret_list: str
    name: str
    declared: bool  # Some files say nothing of signing in, though their API needs it.
    others: list[tuple[str, str]]  # Each with its origin and name.

    @classmethod
    def of(cls, operations: Sequence["Operation"]) -> "SignInNeeds":
        secrets = Counter(
            (_origin(one), key, name)
            for one in operations
            for key in _SECRET_LISTS
            for name in one.config.get(key, ())
        )
        if not secrets:
            origin = next(iter(Counter(map(_origin, operations)).most_common(1)), [""])[0]
            return cls(origin, "secret_headers", "Authorization", False, [])
        main, *others = (secret for secret, _ in secrets.most_common())
        return cls(*main, True, [(origin, name) for origin, _, name in others])

    def covers(self, operation: "Operation") -> bool:
        sends_it = self.name in operation.config.get(self.secret_list, ())
        return _origin(operation) == self.origin and (sends_it or not self.declared)

    def credential_table(self) -> Table:
        in_query = self.secret_list == "secret_query"
        return (
            {"kind": "query", "parameter": self.name} if in_query else {"kind": "header", "header": self.name}
        )


@dataclass
class Import:
    toolset: str
    prefix: str
    operations: Sequence["Operation"]
    needs: SignInNeeds
    is_update: bool = False
    remove: Sequence[str] = ()  # Tools to delete, if they are in the set.
    other_secrets: dict[tuple[str, str], str] = field(default_factory=dict, repr=False)
    credential: str = ""
    _new_credential: Entry | None = None

    def add_credential(self, table: Table, secrets: dict[str, str]) -> None:
        """It is named as the toolset."""
        if not all(secrets.values()):
            raise Invalid("Enter the credential's secret.")
        self.credential, table = self.toolset, {"origin": self.needs.origin, **table}
        self._new_credential = Entry(SECTIONS["credentials"], self.toolset, table, secrets, new=True)

    def entries(self) -> list[Entry]:
        members = {tool.name: tool for tool in self._members()}
        entries = [self._tool(one, members.get(self.prefix + one.name)) for one in self.operations]
        if not self.is_update:
            entries.append(Entry(SECTIONS["toolsets"], self.toolset, {"prefix": self.prefix}, new=True))
        return [*entries, self._new_credential] if self._new_credential else entries

    def tools_to_delete(self) -> list[Tool]:
        names = set(self.remove)
        return [tool for tool in self._members() if tool.name in names]

    def _members(self) -> Any:
        members = Tool.objects.filter(toolset__name=self.toolset).select_related("credential", "toolset")
        return members if self.is_update else members.none()

    def _tool(self, operation: "Operation", earlier: Tool | None) -> Entry:
        table = {
            "kind": "http",
            "description": operation.description,
            "toolset": self.toolset,
            **operation.config,
        }
        if self.credential and self.needs.covers(operation):
            own = [name for name in table.get(self.needs.secret_list, ()) if name != self.needs.name]
            table |= {"credential": self.credential, self.needs.secret_list: own}
        secrets = {}
        for name in (name for key in _SECRET_LISTS for name in table.get(key, ())):
            if value := self.other_secrets.get((_origin(operation), name)):
                secrets[name] = value
            elif not earlier:  # A tool without its secret would stop every agent that has the set.
                raise Invalid(
                    f"{operation.name} needs {name} for {_origin(operation)}. Enter it, or untick that."
                )
        if earlier:  # What an admin decided about a tool is not in the file, and stays.
            before = SECTIONS["tools"].dump(earlier)
            same_method = before.get("method") == table.get("method")
            table |= {
                key: before[key] for key in _KEPT + _KEPT_FOR_SAME_METHOD * same_method if key in before
            }
        return Entry(SECTIONS["tools"], self.prefix + operation.name, table, secrets, new=not earlier)
