"""What admins set up. A change applies from the next step of any run."""

from django.contrib.auth.models import Group
from django.core.validators import MinValueValidator
from django.db import models

from codeact_app.models.fields import remembered

MIB = 1024 * 1024


class ApprovalMode(models.TextChoices):
    ALWAYS = "always_require", "Always ask"
    NEVER = "never_require", "Never ask"


class Named(models.Model):
    name = models.SlugField(max_length=64, unique=True)
    # Caches of clients, tools and agent set-ups are keyed on this, so change rows by `save()`.
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        abstract = True
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Connection(Named):
    class Kind(models.TextChoices):
        FOUNDRY = "foundry", "Microsoft Foundry"
        AZURE_OPENAI = "azure-openai", "Azure OpenAI"
        ANTHROPIC = "anthropic", "Anthropic"
        OPENAI = "openai", "OpenAI-compatible (Responses)"
        OPENAI_CHAT = "openai-chat", "OpenAI-compatible (Chat Completions)"
        OFFLINE = "offline", "Offline (scripted, not a model)"

    class Credential(models.TextChoices):
        AZURE_CLI = "azure-cli", "Azure CLI sign-in"
        MANAGED_IDENTITY = "managed-identity", "Managed identity"
        SERVICE_PRINCIPAL = "service-principal", "Service principal"

    kind = models.CharField(max_length=16, choices=Kind.choices)
    endpoint = models.CharField(max_length=500, blank=True)
    model = models.CharField(max_length=200, blank=True)
    credential = models.CharField(max_length=20, choices=Credential.choices, blank=True)
    tenant_id = models.CharField(max_length=100, blank=True)
    client_id = models.CharField(max_length=100, blank=True)
    # Holds `api_key` or `client_secret`; see codeact_app.storage.vault.
    sealed_secrets = models.TextField(blank=True, editable=False)
    options = models.JSONField(default=dict, blank=True)
    fenced_code = models.BooleanField(default=False)
    sees_images = models.BooleanField(default=True)
    context_tokens = models.PositiveIntegerField(default=128_000, validators=[MinValueValidator(2048)])
    input_price = models.FloatField(default=0, validators=[MinValueValidator(0)])  # For a million tokens.
    cached_input_price = models.FloatField(null=True, blank=True, validators=[MinValueValidator(0)])
    output_price = models.FloatField(default=0, validators=[MinValueValidator(0)])

    @property
    def scripted(self) -> bool:
        return self.kind == self.Kind.OFFLINE

    @property
    def priced(self) -> bool:
        return bool(self.input_price or self.output_price) and not self.scripted


class Tool(Named):
    class Kind(models.TextChoices):
        PYTHON = "python", "Python function"
        HTTP = "http", "HTTP"
        SQL = "sql", "SQL (read-only)"
        MCP = "mcp", "MCP server"

    kind = models.CharField(max_length=16, choices=Kind.choices)
    description = models.TextField(blank=True)
    approval_mode = models.CharField(max_length=16, choices=ApprovalMode.choices, default=ApprovalMode.ALWAYS)
    read_only = models.BooleanField(default=False)
    # The same call twice is harmless, so it is never a repeat.
    repeatable = models.BooleanField(default=False)
    timeout_seconds = models.FloatField(default=60, validators=[MinValueValidator(0.01)])
    max_result_bytes = models.PositiveIntegerField(default=10 * MIB, validators=[MinValueValidator(1)])
    config = models.JSONField(default=dict, blank=True)  # Shaped by the kind's module in codeact_app.tools.
    sealed_secrets = models.TextField(blank=True, editable=False)
    credential = models.ForeignKey("Credential", models.PROTECT, null=True, blank=True, related_name="tools")
    toolset = models.ForeignKey("Toolset", models.CASCADE, null=True, blank=True, related_name="tools")


class Mount(Named):
    class Mode(models.TextChoices):
        READ_ONLY = "read-only", "Read-only"
        READ_WRITE = "read-write", "Read-write"
        OVERLAY = "overlay", "Overlay (writes vanish when the script ends)"

    host_path = models.CharField(max_length=1000)
    mount_path = models.CharField(max_length=200)
    mode = models.CharField(max_length=16, choices=Mode.choices, default=Mode.READ_ONLY)
    write_bytes_limit = models.PositiveBigIntegerField(null=True, blank=True)


class Agent(Named):
    description = models.CharField(max_length=300, blank=True)
    # None for an agent that only runs routines, or scripts from outside clients.
    connection = models.ForeignKey(
        Connection, on_delete=models.PROTECT, null=True, blank=True, related_name="agents"
    )
    instructions = models.TextField(blank=True)
    example_prompts = models.JSONField(default=list, blank=True)
    tools = models.ManyToManyField(Tool, through="AgentTool", blank=True, related_name="agents")
    toolsets = models.ManyToManyField("Toolset", blank=True, related_name="agents")
    mounts = models.ManyToManyField(Mount, blank=True, related_name="agents")
    groups = models.ManyToManyField(Group, through="AgentGroup", blank=True, related_name="agents")

    approval_mode = models.CharField(max_length=16, choices=ApprovalMode.choices, default=ApprovalMode.ALWAYS)
    required_approvals = models.PositiveSmallIntegerField(default=1, validators=[MinValueValidator(1)])
    allow_self_approval = models.BooleanField(default=True)
    approval_expiry_seconds = models.PositiveIntegerField(
        default=7 * 24 * 3600, validators=[MinValueValidator(1)]
    )

    resource_limits = models.JSONField(default=dict, blank=True)
    legacy_encoding = models.CharField(max_length=32, blank=True)  # Blank: detected for each file.
    include_detailed_errors = models.BooleanField(default=False)

    # The first three budgets are for one prompt, across its pauses; disk is for the whole run.
    max_executions = models.PositiveIntegerField(default=25, validators=[MinValueValidator(1)])
    max_tokens = models.PositiveIntegerField(default=1_000_000, validators=[MinValueValidator(1)])
    max_active_seconds = models.PositiveIntegerField(default=1800, validators=[MinValueValidator(1)])
    max_disk_bytes = models.PositiveBigIntegerField(default=1024 * MIB, validators=[MinValueValidator(1)])
    monthly_budget = models.FloatField(null=True, blank=True, validators=[MinValueValidator(0)])


class AgentTool(models.Model):
    class Format(models.TextChoices):
        COMPACT = "compact", "Compact"
        JSON = "json", "Full JSON Schema"

    agent = models.ForeignKey(Agent, on_delete=models.CASCADE, related_name="tool_links")
    tool = models.ForeignKey(Tool, on_delete=models.CASCADE, related_name="agent_links")
    description_format = models.CharField(max_length=8, choices=Format.choices, default=Format.COMPACT)
    by_toolset = models.BooleanField(default=False)  # The agent has the tool only through the tool's set.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "tool"], name="tool_once_per_agent")]


class AgentGroup(models.Model):
    """Limits an agent to a group. It outlives the agent, so that its runs stay as private as they were."""

    agent = remembered("Agent", related_name="group_links")
    group = models.ForeignKey(Group, on_delete=models.PROTECT, related_name="agent_links")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "group"], name="group_once_per_agent")]


class Rule(Named):
    """Approves a script that uses only these tools and mounts, and the run's own folders."""

    agent = models.ForeignKey(Agent, on_delete=models.CASCADE, related_name="rules")
    tools = models.ManyToManyField(Tool, blank=True, related_name="rules")
    readable_mounts = models.ManyToManyField(Mount, blank=True, related_name="reading_rules")
    writable_mounts = models.ManyToManyField(Mount, blank=True, related_name="writing_rules")
    deletable_mounts = models.ManyToManyField(Mount, blank=True, related_name="deleting_rules")
    movable_mounts = models.ManyToManyField(Mount, blank=True, related_name="moving_rules")


class Policy(Named):
    """Allows, denies or asks about the calls of a tool whose arguments meet a condition."""

    class Then(models.TextChoices):
        ALLOW = "allow", "Allow it without asking"
        ASK = "ask", "Ask"
        DENY = "deny", "Deny it"

    tool = models.ForeignKey(Tool, on_delete=models.CASCADE, related_name="policies")
    function = models.CharField(
        max_length=200, blank=True
    )  # One of an MCP server's functions; blank for all.
    agent = models.ForeignKey(Agent, on_delete=models.CASCADE, null=True, blank=True, related_name="policies")
    when = models.TextField(blank=True)  # A Python expression over the arguments; blank for every call.
    then = models.CharField(max_length=5, choices=Then.choices)
    cap = models.JSONField(null=True, blank=True)  # `max` and `per`; optionally `sum` and `by`.
    approvers = models.ForeignKey(
        Group, on_delete=models.PROTECT, null=True, blank=True, related_name="policies"
    )
    required_approvals = models.PositiveSmallIntegerField(default=1, validators=[MinValueValidator(1)])

    class Meta(Named.Meta):
        verbose_name_plural = "policies"
