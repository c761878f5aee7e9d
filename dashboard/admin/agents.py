from typing import Any

from django.contrib import admin
from django.contrib.auth.models import Group
from django.db.models import F
from django.http import HttpResponse
from django.urls import reverse
from django.utils.html import format_html
from django.utils.text import Truncator
from django.views.decorators.http import require_safe

from codeact_app.configuration import SECTIONS, Table, built_in
from codeact_app.configuration.agents import FORMAT_KEY
from codeact_app.models import Agent, ApprovalMode, Connection, Mount, Routine, Tool, Toolset
from codeact_app.monty.execution import limits
from dashboard.admin import client_settings, fields, sentences
from dashboard.admin.forms import Part, TableForm
from dashboard.admin.pages import ConfigurationAdmin, badge, listed
from dashboard.admin.panel import site

_LIMITS = {
    "max_feed_duration_secs": lambda: fields.Number(
        "Running time (seconds)", "Waiting for tools is not counted."
    ),
    "max_wall_secs": lambda: fields.Number("Total time (seconds)", "With waiting for tools, not for people."),
    "max_memory": lambda: fields.mebibytes("Memory"),
    "max_host_calls": lambda: fields.whole("Tool calls"),
    "max_suspensions": lambda: fields.whole("Tool calls, file operations and waits"),
    "max_total_sleep_secs": lambda: fields.Number("Sleep (seconds)"),
    "max_recursion_depth": lambda: fields.whole("Recursion depth"),
    "max_turn_duration_secs": lambda: fields.Number("Running time between calls (seconds)"),
    "gc_interval": lambda: fields.whole("Allocations between garbage collections"),
}


def _option(name: str, *facts: str) -> tuple[str, str]:
    return name, format_html('{} <span class="muted">{}</span>', name, " · ".join(filter(None, facts)))


def tool_choices() -> list[tuple[str, str]]:
    return [
        _option(
            tool.name,
            "read-only" if tool.read_only else "may change things",
            "asks" if tool.approval_mode == ApprovalMode.ALWAYS else "",
            f"in {tool.toolset}" if tool.toolset else "",
        )
        for tool in Tool.objects.select_related("toolset").order_by(
            F("toolset__name").asc(nulls_first=True), "name"
        )
    ]


def mount_choices() -> list[tuple[str, str]]:
    return [_option(mount.name, mount.mount_path, mount.mode) for mount in Mount.objects.all()]


def name_choices(model: Any) -> list[tuple[str, str]]:
    return [(name, name) for name in model.objects.order_by("name").values_list("name", flat=True)]


class AgentForm(TableForm):
    section = SECTIONS["agents"]
    not_keys = ("detailed_tools",)
    suggested = ""
    layout = [
        Part("Agent", "name connection description instructions example_prompts"),
        Part("What it can reach", "toolsets tools mounts", "Each run also has its own /input and /output."),
        Part(
            "Approval and access",
            "approval_mode required_approvals approval_expiry_seconds allow_self_approval groups",
        ),
        Part(
            "Budgets",
            "max_executions max_tokens max_active_seconds max_disk_bytes monthly_budget",
            "A run that passes one of these fails, and says which.",
            folded=True,
        ),
        Part(
            "Limits on one script",
            " ".join(f"resource_limits__{name}" for name in _LIMITS),
            "An empty field takes the default shown in it.",
            folded=True,
        ),
        Part("Sandbox details", "detailed_tools include_detailed_errors legacy_encoding", folded=True),
    ]

    name = fields.name_field("reporter")
    connection = fields.choice("Connection", [], "The model that it uses.")
    description = fields.long_text("Description", "Shown to people when they choose an agent.", rows=1)
    instructions = fields.long_text("Instructions", "The model reads these before each prompt.", rows=6)
    example_prompts = fields.Texts(
        "Example prompts", fields.Column("text", "Prompt", "lines"), "Add a prompt"
    )
    toolsets = fields.Checklist("Toolsets", "All their tools, also those that are added later.")
    tools = fields.Checklist(
        "Tools",
        "Those of a ticked toolset need no tick here.",
        empty="There are no tools yet. Add one under Tools.",
    )
    mounts = fields.Checklist("Mounts", empty="There are no mounts yet. Add one under Mounts.")
    approval_mode = fields.choice(
        "Before a script runs", ApprovalMode.choices, "Tools that ask at each call do so either way."
    )
    required_approvals = fields.whole("People who must approve")
    approval_expiry_seconds = fields.Number("A request expires after (hours)", unit=3600)
    allow_self_approval = fields.flag("People may approve their own runs")
    groups = fields.Checklist(
        "Limit to groups",
        "With none ticked, everyone with a role has the agent and its runs. Admins always do.",
        empty="There are no groups yet. Add one under Groups.",
    )
    max_executions = fields.whole("Scripts for one prompt")
    max_tokens = fields.whole("Tokens for one prompt", "Cached input counts a tenth.")
    max_active_seconds = fields.whole("Working time for one prompt (seconds)", "Waiting for people is free.")
    max_disk_bytes = fields.mebibytes("Files and records of one run")
    monthly_budget = fields.Number("Cost in a month", "At the connection's prices. Empty for no limit.")
    detailed_tools = fields.Checklist(
        "Describe with the full JSON Schema",
        "Others get the compact form, which takes fewer tokens, where that loses nothing.",
        empty="There are no tools yet.",
    )
    include_detailed_errors = fields.flag(
        "Tell the model the text of a tool's exception",
        "It can help the model, and it may hold private data.",
    )
    legacy_encoding = fields.text("Encoding of old text files", "If empty, it is detected for each file.")

    def __init__(self, data: Any = None, row: Any = None) -> None:
        super().__init__(data, row)
        self.offer("connection", [*name_choices(Connection), ("", "None: only routines and outside clients")])
        self.offer("tools", tool_choices())
        self.offer("toolsets", toolsets := name_choices(Toolset))
        if row is None:
            models_first = sorted(Connection.objects.all(), key=lambda connection: connection.scripted)
            self.initial["connection"] = models_first[0].name if models_first else ""
            self.initial["toolsets"] = [name for name, _ in toolsets if name == built_in.TOOLSET]
        if not toolsets:
            del self.fields["toolsets"]
        self.offer("detailed_tools", name_choices(Tool))
        self.offer("mounts", mount_choices())
        self.offer("groups", name_choices(Group))
        self.initial["detailed_tools"] = list(self.saved.get(FORMAT_KEY, ()))
        for name, make in _LIMITS.items():
            field = self.fields[f"resource_limits__{name}"] = make()
            field.widget.attrs["placeholder"] = field.prepare_value(limits.DEFAULTS[name]) or "none"

    def suggest(self, query: Any) -> None:
        """Chooses the connection, tool or mount whose page led here. The version stays the stored one."""
        self.fields["seen"].initial = self.version()
        for key in {"connection", "tools", "mounts"} & query.keys():
            name = query[key]
            if name in dict(self.fields[key].choices):  # type: ignore[attr-defined]
                self.initial[key] = name if key == "connection" else [*self.initial.get(key, ()), name]
                self.suggested = name

    def table(self) -> Table:
        data = self.cleaned_data
        by_toolset = Tool.objects.filter(toolset__name__in=data.get("toolsets", ()))
        has = {*data["tools"], *by_toolset.values_list("name", flat=True)}
        return super().table() | {
            FORMAT_KEY: {name: "json" for name in data["detailed_tools"] if name in has}
        }

    def field_for(self, key: str) -> Any:
        return super().field_for("detailed_tools" if key == FORMAT_KEY else key)


def _link_to(row: Any) -> str:
    if isinstance(row, Routine):
        return format_html('<a class="small" href="{}">routine {}</a>', reverse("routine", args=[row]), row)
    page: Any = site.get_model_admin(type(row))
    return format_html('<a class="small" href="{}">{} {}</a>', page.url("change", row.pk), page.noun, row)


@admin.register(Agent, site=site)
class AgentAdmin(ConfigurationAdmin):
    slug, title, noun, position = "agents", "Agents", "agent", 10
    about = "A model, its instructions, and the tools and folders that it can reach."
    form_class = AgentForm
    edit_template = "admin/agent.html"
    list_display = ["name", "connection", "approval", "its_tools", "limited_to"]
    list_select_related = ["connection"]

    def get_urls(self) -> list[Any]:
        return [
            *super().get_urls(),
            self.route("<int:pk>/summary/", require_safe(self.summary), "summary"),
            self.route("<int:pk>/clients/", require_safe(self.clients), "clients"),
        ]

    def form_for(self, request: Any, row: Any) -> Any:
        form = super().form_for(request, row)
        form.suggest(request.GET)
        return form

    def summary(self, request: Any, pk: int) -> HttpResponse:
        agent = self.row(pk)
        sections = {
            heading: [(sentence, source and _link_to(source)) for sentence, source in lines]
            for heading, lines in sentences.of_agent(agent).items()
        }
        title = f"What {agent} runs unasked"
        return self.show(request, "admin/agent_summary.html", title, sections=sections, **self.details(agent))

    def clients(self, request: Any, pk: int) -> HttpResponse:
        agent = self.row(pk)
        settings = client_settings.for_agent(agent.name)
        return self.show(
            request, "admin/agent_clients.html", f"Connect a client to {agent}", settings=settings
        )

    def get_queryset(self, request: Any) -> Any:
        return super().get_queryset(request).prefetch_related("tools", "groups")

    def approval(self, agent: Agent) -> str:
        asks = agent.approval_mode == ApprovalMode.ALWAYS
        mode = badge("Asks before scripts") if asks else badge("Runs scripts unasked", "warn")
        return format_html('{} <a href="{}">What runs unasked</a>', mode, self.url("summary", agent.pk))

    @admin.display(description="Tools")
    def its_tools(self, agent: Agent) -> str:
        return Truncator(listed(agent.tools)).chars(200)

    def limited_to(self, agent: Agent) -> str:
        return listed(agent.groups)
