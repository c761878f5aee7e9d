"""A run and its two records: what the model was told, and what people saw."""

from datetime import timedelta
from typing import Literal

from django.db import models
from django.utils import timezone

from codeact_app.models.capabilities import Grant
from codeact_app.models.fields import AnyText, JsonText, id_field, new_id, remembered
from codeact_app.models.records import Record, RecordField
from codeact_app.models.routines import Argument, ParameterType

_SILENCE = timedelta(seconds=5)
_OF_A_ROUTINE = models.Q(routine__isnull=False)
# SQLite uses the index on this only for a query that spells it alike.
CUT_SHORT = models.Q(status="failed") | models.Q(status="cancelled")


class Supplied(Record):
    """A script that comes with a prompt, in place of a model."""

    driver: Literal["routine", "client"]
    name: str  # The routine's, or the client's.
    code: str


class Run(models.Model):
    class Driver(models.TextChoices):
        MODEL = "model"
        ROUTINE = "routine"
        CLIENT = "client"  # An outside agent, over MCP.

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        WAITING = "waiting"
        COMPLETED = "completed"
        FAILED = "failed"
        CANCELLED = "cancelled"

    ENDED = (Status.COMPLETED, Status.FAILED, Status.CANCELLED)

    id = id_field()
    agent = remembered("Agent", db_index=False)
    agent_name = models.CharField(max_length=64)
    requester = remembered("User", db_index=False)
    requester_name = models.CharField(max_length=150)
    prompter_ids = JsonText(default=list)  # Everyone who asked for something here, follow-ups included.
    scripted = models.BooleanField(default=False)  # The offline connection answered, not a model.
    supplied = RecordField(Supplied, null=True)  # With the latest prompt.
    time_zone = models.CharField(max_length=64, default="")  # Its latest prompter's. Empty for the site's.
    routine = remembered("Routine", null=True, db_index=False)  # Its first prompt's.
    arguments = RecordField(tuple[Argument, ...], default=tuple)  # The values of that routine's parameters.
    values_digest = models.CharField(max_length=64, default="")  # Equal in runs that do the same work.
    title = AnyText()
    status = models.CharField(max_length=10, choices=Status.choices, default=Status.QUEUED)
    answer = AnyText(default="")
    error = AnyText(default="")
    created_at = models.DateTimeField(default=timezone.now)
    status_at = models.DateTimeField(default=timezone.now)
    idempotency_key = models.CharField(max_length=64, null=True)  # noqa: DJ001
    request_digest = models.CharField(max_length=64, default="")

    last_seq = models.PositiveIntegerField(default=0)
    indexed_seq = models.PositiveIntegerField(default=0)  # How far search and the overview have read.
    # Raised whenever the run changes hands. A worker's writes are conditional on the value it claimed.
    epoch = models.PositiveIntegerField(default=0)
    heartbeat_at = models.DateTimeField(null=True)
    turn = models.PositiveIntegerField(default=0)  # Numbers the model's next or unfinished answer.
    turn_seq = models.PositiveIntegerField(default=0)  # That answer's events all come after this one.
    latest_id = models.CharField(max_length=23, default="")  # The last that `next_id` gave.
    execution_count = models.PositiveIntegerField(default=0)
    grants = RecordField(tuple[Grant, ...], default=tuple)
    again_of = JsonText(default=list)  # The runs that it was started again from, oldest first.

    input_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)
    cached_tokens = models.PositiveBigIntegerField(default=0)  # A part of the input tokens.
    reasoning_tokens = models.PositiveBigIntegerField(default=0)  # A part of the output tokens.
    cost = models.FloatField(default=0)
    active_seconds = models.FloatField(default=0)
    disk_bytes = models.PositiveBigIntegerField(default=0)  # Of its files.
    recorded_bytes = models.PositiveBigIntegerField(default=0)  # Of its scripts' calls, output and requests.
    # The totals at the latest prompt or retry; budgets count from here.
    budget_base = JsonText(default=dict)

    class Meta:
        indexes = [
            models.Index(fields=["status", "id"], name="run_by_status"),
            models.Index(
                fields=["status", "status_at"], condition=models.Q(status="failed"), name="run_failures"
            ),
            models.Index(
                fields=["requester", "agent", "status_at"], condition=CUT_SHORT, name="run_cut_short"
            ),
            models.Index(fields=["routine", "id"], condition=_OF_A_ROUTINE, name="run_by_routine"),
            models.Index(
                fields=["status", "status_at"], condition=_OF_A_ROUTINE, name="routine_run_by_status"
            ),
            models.Index(fields=["agent", "id"], name="run_by_agent"),
            models.Index(fields=["requester", "id"], name="run_by_requester"),
            models.Index(fields=["created_at", "id"], name="run_by_start"),
            models.Index(
                fields=["id"], condition=models.Q(last_seq__gt=models.F("indexed_seq")), name="run_unindexed"
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["requester", "idempotency_key"],
                condition=models.Q(idempotency_key__isnull=False),
                name="one_run_per_idempotency_key",
            )
        ]

    @property
    def driver(self) -> str:
        """What proposes its next script."""
        return self.supplied.driver if self.supplied else self.Driver.MODEL

    @property
    def argument_types(self) -> dict[str, ParameterType]:
        return {each.name: each.type for each in self.arguments}

    def next_id(self) -> str:
        """For an approval or an artifact, with the run locked. It sorts last whatever any clock says."""
        self.latest_id = new_id(after=self.latest_id)
        return self.latest_id

    @property
    def ended(self) -> bool:
        return self.status in self.ENDED

    @property
    def running_seconds(self) -> float:
        """Time not yet in `active_seconds`. A worker that died counts until soon after its last heartbeat."""
        if self.status != self.Status.RUNNING:
            return 0
        heard_at = max(self.heartbeat_at or self.status_at, self.status_at)
        return max(0, (min(timezone.now(), heard_at + _SILENCE) - self.status_at).total_seconds())


class KeptVariables(models.Model):
    """What the run's scripts have left for its next one. See codeact_app.runs.variables."""

    run = models.OneToOneField(Run, on_delete=models.CASCADE, related_name="variables")
    inventory = JsonText()
    details = JsonText()
    dump = models.BinaryField()  # See codeact_app.runs.dumps.
    saved_at = models.DateTimeField()


class Message(models.Model):
    """One Agent Framework message of the model's history, in id order."""

    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="messages")
    # The first of a shortened copy of the history. The model is no longer sent the rows before it.
    begins_copy = models.BooleanField(default=False)
    data = JsonText()


class Event(models.Model):
    pk = models.CompositePrimaryKey("run", "seq")
    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="events", db_index=False)
    seq = models.PositiveIntegerField()
    type = models.CharField(max_length=32)
    at = models.CharField(max_length=32)  # ISO 8601 in UTC, as clients get it.
    data = JsonText()


class ToolUse(models.Model):
    pk = models.CompositePrimaryKey("run", "tool")
    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="tool_uses", db_index=False)
    tool = models.CharField(max_length=200)
    calls = models.PositiveIntegerField()

    class Meta:
        indexes = [models.Index(fields=["tool", "run"], name="tool_use_by_tool")]
