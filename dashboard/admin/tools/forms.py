"""A form for each kind of tool, with only that kind's fields."""

from typing import Any

from django import forms

from codeact_app import tools
from codeact_app.configuration import SECTIONS, Table, secrets
from codeact_app.configuration.tools import asks_by_default, config_of, read_only_by_default
from codeact_app.models import ApprovalMode, Credential, Tool, Toolset
from codeact_app.tools.http.config import Parameter
from dashboard.admin import fields
from dashboard.admin.fields import Column, when
from dashboard.admin.forms import Part, TableForm

_METHODS = [(name, name) for name in ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")]
_TOOL = Part("Tool", "name function description toolset")
_SAFETY = Part("Safety", "read_only approval_mode repeatable timeout_seconds max_result_bytes")


def _setting(kind: str, key: str) -> dict[str, Any]:
    about = tools.KINDS[kind].Config.model_fields[key]
    return {"label": about.title, "help_text": about.description or ""}


def _options(model: Any, key: str) -> tuple[tuple[str, str], ...]:
    return tuple((value, value) for value in model.model_fields[key].annotation.__args__)


def _parameters(help_text: str, *more: Column) -> fields.Rows:
    columns = [
        Column("name", "Name"),
        Column("type", "Type", choices=_options(Parameter, "type")),
        Column("required", "Required", choices=((True, "yes"), (False, "no"))),
        *more,
        Column("description", "Description", "lines"),
        Column("json_schema", "JSON Schema (optional)", "lines"),
    ]
    return fields.Rows("Parameters", columns, "Add a parameter", help_text)


def _shapes(label: str, **choices: str) -> forms.ChoiceField:
    return fields.choice(label, choices.items(), widget=forms.RadioSelect, required=True)


class ToolForm(TableForm):
    section = SECTIONS["tools"]
    kind: str
    about: str
    not_keys = ("shape", "password", "remove_password")
    # Fields of names and secret values. The table gets only the names.
    secret_lists: tuple[str, ...] = ()

    name = fields.name_field("find_order")
    description = fields.long_text("Description", "Tells the model what it does, and when to use it.", rows=2)
    toolset = fields.choice("Toolset", [], "Agents that have the set get this tool with it.")
    read_only = forms.TypedChoiceField(
        label="Can it change anything?",
        choices=[("", "Decide from its settings"), ("True", "No: it only reads"), ("False", "Yes, it may")],
        coerce="True".__eq__,
        required=False,
        help_text="A tool that only reads may run in a preview, before anyone has approved.",
    )
    approval_mode = fields.choice(
        "Ask at each call",
        [("", "If it may change things"), *ApprovalMode.choices],
        "The script pauses, and a person sees the real arguments.",
    )
    repeatable = fields.flag(
        "The same call twice is harmless",
        "Otherwise a call that an unfinished script already made waits for a person before it is made again.",
    )
    timeout_seconds = fields.Number("Timeout (seconds)")
    max_result_bytes = fields.mebibytes("Largest result")

    def __init__(self, data: Any = None, row: Any = None) -> None:
        super().__init__(data, row)
        settings = tools.KINDS[self.kind].Config.model_fields
        defaults = {key: about.default for key, about in settings.items() if not about.is_required()}
        self.initial.update(config_of(row).model_dump() if row else defaults)
        # Only the lenient values are shown as automatic. So a GET that is changed to a POST starts to ask,
        # and no change to another field makes a tool stop asking.
        if row is None or (row.read_only and read_only_by_default(row)):
            self.initial["read_only"] = ""
        if row is None or row.approval_mode == asks_by_default(row) == ApprovalMode.NEVER:
            self.initial["approval_mode"] = ""
        for name, model in (("toolset", Toolset), ("credential", Credential)):
            if name in self.fields and (names := list(model.objects.values_list("name", "name"))):
                self.offer(name, [("", "None"), *names])
            else:
                self.fields.pop(name, None)
        for name in self.secret_lists:
            self.initial[name] = dict.fromkeys(self.initial[name], "")
            self.fields[name].widget.stored = self.stored_secrets

    def table(self) -> Table:
        table = super().table()
        return (
            table
            | {"kind": self.kind}
            | {name: list(table[name]) for name in self.secret_lists if name in table}
        )

    def secrets(self) -> dict[str, str]:
        lists = [self.cleaned_data.get(name, {}) for name in self.secret_lists if self.in_use(name)]
        return {name: value for pairs in lists for name, value in pairs.items() if value}

    def field_for(self, key: str) -> Any:
        secret = key.removeprefix(secrets.fault_key(""))
        holders = [name for name in self.secret_lists if secret in self.cleaned_data.get(name, ())]
        return holders[0] if holders and secret != key else super().field_for(key)


class PythonForm(ToolForm):
    kind, about = Tool.Kind.PYTHON.value, "A function from the modules that the server lists."
    layout = [_TOOL, _SAFETY]

    function = fields.choice("Function", [], "From the modules in CODEACT_TOOL_MODULES.", required=True)

    def __init__(self, data: Any = None, row: Any = None) -> None:
        super().__init__(data, row)
        self.offer("function", [("", "Choose a function"), *((one, one) for one in tools.python.available())])
        self.fields["description"].help_text = "Leave empty to use the function's docstring."


def _secret_pairs(kind: str, key: str, add: str, help_text: str) -> fields.Pairs:
    return fields.Pairs(_setting(kind, key)["label"], add, help_text, kind="password")


def _credential() -> forms.ChoiceField:
    return fields.choice("Credential", [], "A saved secret that several tools share.")


class HttpForm(ToolForm):
    kind, about = Tool.Kind.HTTP.value, "One operation of a web API, or a fetch limited to listed domains."
    secret_lists = ("secret_headers", "secret_query")
    layout = [
        _TOOL,
        Part("Request", "shape method url parameters methods domains"),
        Part("Reply", "paged returns", folded=True),
        Part("Headers and secrets", "credential secret_headers secret_query headers idempotency_header"),
        _SAFETY,
    ]

    shape = _shapes(
        "What can a script request?", operation="One operation", fetch="Any URL on listed domains"
    )
    method = when("shape", "operation", field=fields.choice("Method", _METHODS))
    url = when("shape", "operation", field=fields.text(**_setting("http", "url")))
    parameters = when(
        "shape",
        "operation",
        field=_parameters(
            _setting("http", "parameters")["help_text"],
            Column("location", "Sent in", choices=_options(Parameter, "location")),
            Column("style", "Written as", choices=_options(Parameter, "style")),
            Column("script_name", "Name in scripts"),
        ),
    )
    paged = when("shape", "operation", field=fields.flag(**_setting("http", "paged")))
    returns = when("shape", "operation", field=fields.long_text(**_setting("http", "returns")))
    credential = _credential()
    methods = when("shape", "fetch", field=fields.Checklist("Methods", choices=_METHODS))
    domains = fields.Texts(
        "Domains",
        Column("name", "Domain"),
        "Add a domain",
        "Such as example.com or *.example.com. For one operation: only where else its redirects may lead.",
    )
    secret_headers = _secret_pairs(
        "http",
        "secret_headers",
        "Add a secret header",
        "Such as Authorization. Values are encrypted, never shown again, and sent only to the URL's host "
        "or the first domain.",
    )
    secret_query = _secret_pairs(
        "http", "secret_query", "Add a secret parameter", "For a key that goes in the URL."
    )
    headers = fields.Pairs(add="Add a header", **_setting("http", "headers"))
    idempotency_header = fields.text(**_setting("http", "idempotency_header"))

    def __init__(self, data: Any = None, row: Any = None) -> None:
        super().__init__(data, row)
        self.initial["shape"] = "fetch" if row and not self.initial["url"] else "operation"

    def clean(self) -> None:
        # Without a URL, domains meant for redirects would open a general fetch.
        if self.cleaned_data.get("shape") == "operation" and not self.cleaned_data.get("url"):
            self.add_error("url", "One operation needs its URL.")


class SqlForm(ToolForm):
    kind, about = Tool.Kind.SQL.value, "Read-only queries on PostgreSQL or a SQLite file."
    layout = [
        _TOOL,
        Part("Database", "shape path host port database user password remove_password sslmode"),
        Part("Queries", "query parameters max_rows"),
        _SAFETY,
    ]

    shape = _shapes("Kind of database", server="PostgreSQL", file="SQLite")
    path = when("shape", "file", field=fields.text("SQLite file", "Under one of the mount roots."))
    host = when("shape", "server", field=fields.text("Host"))
    port = when("shape", "server", field=fields.whole("Port"))
    database = when("shape", "server", field=fields.text("Database"))
    user = when("shape", "server", field=fields.text(**_setting("sql", "user")))
    password = when("shape", "server", field=fields.secret("Password"))
    remove_password = when("shape", "server", field=fields.flag("Remove the stored password"))
    sslmode = when(
        "shape", "server", field=fields.choice("TLS", _options(tools.KINDS["sql"].Config, "sslmode"))
    )
    query = fields.long_text(**_setting("sql", "query"), **{"class": "mono"})  # type: ignore[arg-type]
    parameters = _parameters(_setting("sql", "parameters")["help_text"])
    max_rows = fields.whole(**_setting("sql", "max_rows"))

    def __init__(self, data: Any = None, row: Any = None) -> None:
        super().__init__(data, row)
        self.initial["shape"] = "file" if self.initial["path"] else "server"
        self.describe_secret("password", remover="remove_password")

    def secrets(self) -> dict[str, str]:
        return self.typed_secret("password", remover="remove_password")


class McpForm(ToolForm):
    kind, about = Tool.Kind.MCP.value, "The tools of an MCP server. You review each before it is enabled."
    secret_lists = ("secret_headers",)
    layout = [
        Part("Tool", "name description toolset"),
        Part("Server", "shape url command credential secret_headers headers"),
        _SAFETY,
    ]

    shape = _shapes(
        "How is it reached?", url="Over HTTP", command="By a command that the server's settings list"
    )
    url = when("shape", "url", field=fields.text(**_setting("mcp", "url")))
    credential = when("shape", "url", field=_credential())
    command = when("shape", "command", field=fields.text("Command", "A name from CODEACT_MCP_COMMANDS."))
    secret_headers = when(
        "shape",
        "url",
        field=_secret_pairs(
            "mcp",
            "secret_headers",
            "Add a secret header",
            "Such as Authorization. Values are never shown again.",
        ),
    )
    headers = when("shape", "url", field=fields.Pairs(add="Add a header", **_setting("mcp", "headers")))

    def __init__(self, data: Any = None, row: Any = None) -> None:
        super().__init__(data, row)
        self.initial["shape"] = "command" if self.initial["command"] else "url"


FORMS: dict[str, type[ToolForm]] = {form.kind: form for form in (PythonForm, HttpForm, SqlForm, McpForm)}
