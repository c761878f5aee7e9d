from collections.abc import Callable
from contextlib import suppress
from typing import Any, get_args

from asgiref.sync import async_to_sync
from django import forms
from django.contrib import admin, messages
from django.db.models import Count
from django.http import HttpResponse

from codeact_app import connections
from codeact_app.agents.setup import load_setup
from codeact_app.configuration import SECTIONS
from codeact_app.connections.kinds import API_KEY, KINDS, Kind
from codeact_app.connections.options import Effort
from codeact_app.connections.presets import PRESETS
from codeact_app.errors import SetupError
from codeact_app.models import Connection
from codeact_app.monty import MontyCodeActProvider
from dashboard.admin import fields
from dashboard.admin.fields import F, when
from dashboard.admin.forms import Part, TableForm
from dashboard.admin.pages import ConfigurationAdmin, listed
from dashboard.admin.panel import site

Credential = Connection.Credential


def _for_kinds(test: Callable[[Kind], object], field: F) -> F:
    return when("kind", *(name for name, kind in KINDS.items() if test(kind)), field=field)


def _for_models(field: F) -> F:
    return _for_kinds(lambda kind: kind.credentials, field)


def _for_keys(field: F) -> F:
    return _for_kinds(lambda kind: API_KEY in kind.credentials, field)


def _option(name: str, field: F) -> F:
    return _for_kinds(lambda kind: kind.credentials and name not in kind.unsupported_options, field)


def _levels(label: str, *levels: str) -> forms.ChoiceField:
    return fields.choice(label, [("", "The model's default"), *((one, one) for one in levels)])


class ConnectionForm(TableForm):
    section = SECTIONS["connections"]
    not_keys = ("api_key", "client_secret", "remove_key")
    layout = [
        Part(
            "Model",
            "name kind endpoint model credential tenant_id client_id client_secret api_key remove_key",
        ),
        Part("What the model can do", "context_tokens sees_images fenced_code"),
        Part(
            "Prices",
            "input_price cached_input_price output_price",
            "For a million tokens, in any one currency. Costs and monthly budgets need them.",
            folded=True,
        ),
        Part(
            "Model options",
            "options__temperature options__top_p options__max_tokens options__timeout_seconds "
            "options__reasoning_effort options__verbosity options__parallel_tool_calls options__extra_body",
            "Leave a field empty for the model's own default.",
            folded=True,
        ),
    ]

    name = fields.name_field("azure")
    kind = fields.choice("Kind", Connection.Kind.choices, required=True)
    endpoint = _for_models(fields.text("Endpoint", "The base URL. A preset fills it in, or shows its form."))
    model = _for_models(fields.text("Model", "The name of the model, or of its deployment."))
    context_tokens = _for_models(
        fields.whole("Context window (tokens)", "A conversation that nears it is shortened, and goes on.")
    )
    sees_images = _for_models(
        fields.flag("The model can see images", "It is shown those sent with a prompt.")
    )
    fenced_code = _for_models(
        fields.flag("The model has no function calling", "A fenced Python block in its answer is the script.")
    )
    credential = _for_kinds(
        lambda kind: any(kind.credentials),
        fields.choice("Sign in with", [*Credential.choices, (API_KEY, "API key (Azure OpenAI only)")]),
    )
    tenant_id = when(
        "credential",
        *(Credential.AZURE_CLI, Credential.SERVICE_PRINCIPAL),
        field=fields.text("Tenant ID", "Optional with the Azure CLI."),
    )
    client_id = when(
        "credential",
        *(Credential.MANAGED_IDENTITY, Credential.SERVICE_PRINCIPAL),
        field=fields.text("Client ID", "Leave empty for a system-assigned identity."),
    )
    client_secret = when("credential", Credential.SERVICE_PRINCIPAL, field=fields.secret("Client secret"))
    api_key = _for_keys(
        fields.secret("API key", "A local server may need none, and an Entra sign-in uses none.")
    )
    remove_key = _for_keys(fields.flag("Remove the stored key"))
    input_price = _for_models(fields.Number("Input price"))
    cached_input_price = _for_models(fields.Number("Cached input price", "The input price if empty."))
    output_price = _for_models(fields.Number("Output price"))
    options__temperature = _option("temperature", fields.Number("Temperature", "From 0 to 2."))
    options__top_p = _option("top_p", fields.Number("Top p", "Above 0, up to 1."))
    options__max_tokens = _for_models(fields.whole("Tokens in one answer"))
    options__timeout_seconds = _for_models(fields.Number("Timeout (seconds)", "300 if empty."))
    options__reasoning_effort = _for_models(_levels("Reasoning effort", *get_args(Effort)))
    options__verbosity = _option("verbosity", _levels("Verbosity", "low", "medium", "high"))
    options__parallel_tool_calls = _for_models(
        forms.TypedChoiceField(
            label="Several scripts in one answer",
            choices=[("", "The model's default"), ("True", "Allowed"), ("False", "Not allowed")],
            coerce="True".__eq__,
            required=False,
        )
    )
    options__extra_body = _for_models(
        fields.Json("Other request fields", 'What only this server knows, such as {"top_k": 40}.')
    )

    def __init__(self, data: Any = None, row: Any = None) -> None:
        super().__init__(data, row)
        if row is None:
            self.initial["credential"] = Credential.AZURE_CLI
        self.describe_secret("api_key", remover="remove_key")
        self.describe_secret("client_secret")

    def secrets(self) -> dict[str, str]:
        return self.typed_secret("api_key", remover="remove_key") | self.typed_secret("client_secret")


@admin.register(Connection, site=site)
class ConnectionAdmin(ConfigurationAdmin):
    slug, title, noun, position = "connections", "Connections", "connection", 20
    about = "The models that agents use, and how to reach them."
    form_class = ConnectionForm
    edit_template = "admin/connection.html"
    agent_field = "connection"
    list_display = ["name", "kind", "model_name", "used_by"]

    def get_queryset(self, request: Any) -> Any:
        return super().get_queryset(request).prefetch_related("agents")

    @admin.display(description="Model")
    def model_name(self, connection: Connection) -> str:
        return connection.model

    def used_by(self, connection: Any) -> str:
        return listed(connection.agents)

    def show_form(self, request: Any, form: Any, **context: Any) -> HttpResponse:
        chosen = request.GET.get("preset", "")
        if form.row is None and chosen in PRESETS:
            form.initial |= {"name": chosen, **PRESETS[chosen].table}
        return super().show_form(request, form, presets=PRESETS, preset=PRESETS.get(chosen), **context)

    def submit(self, request: Any, form: Any) -> HttpResponse:
        response = super().submit(request, form)
        if "_test" in request.POST:
            result = _probe(Connection.objects.get(name=form.cleaned_data["name"]))
            level, verdict = (messages.SUCCESS, "passed") if result.ok else (messages.ERROR, "failed")
            messages.add_message(request, level, f"The test {verdict}. {result.message}")
        return response


def _probe(connection: Connection) -> connections.ProbeResult:
    """As the agent with the most tools would use it, since a service may refuse only a large request."""
    provider = instructions = None
    if agent := connection.agents.annotate(size=Count("tools")).order_by("-size", "name").first():
        with suppress(SetupError):  # A broken tool is no fault of the connection's.
            setup = load_setup(agent.pk)
            tools, instructions = list(setup.functions.values()), setup.instructions
            provider = MontyCodeActProvider(tools=tools, tool_description_format=setup.formats)
    return async_to_sync(connections.probe)(connection, provider, instructions)
