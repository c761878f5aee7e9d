"""A script that the model proposed, and the decisions about it."""

from django.db import models
from django.utils import timezone

from codeact_app.models.capabilities import Capabilities, Scope
from codeact_app.models.fields import AnyText, JsonText, id_field, remembered
from codeact_app.models.records import RecordField
from codeact_app.models.runs import Run
from codeact_app.models.subjects import Subject, Vote


class Execution(models.Model):
    class Status(models.TextChoices):
        PROPOSED = "proposed"  # Checked, and not yet asked about or let through.
        WAITING = "waiting"  # For a decision on its code.
        APPROVED = "approved"  # Ready to start, or to resume.
        EXECUTING = "executing"
        PAUSED = "paused"  # For a decision inside its code.
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        INVALID = "invalid"  # Failed the check; never reached a person.
        REJECTED = "rejected"
        INTERRUPTED = "interrupted"
        CANCELLED = "cancelled"

    OPEN = (Status.PROPOSED, Status.WAITING, Status.APPROVED, Status.EXECUTING, Status.PAUSED)

    id = id_field()
    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="executions", db_index=False)
    number = models.PositiveIntegerField()
    call_id = AnyText()
    status = models.CharField(max_length=12, choices=Status.choices, default=Status.PROPOSED)
    code = AnyText()  # What runs.
    proposed_code = AnyText(null=True)  # The model's own, once a reviewer has edited it.
    summary = JsonText(null=True)  # EffectSummary.to_dict() of `code`.
    # The capabilities last approved with it; None while nothing was, or needs to be.
    capabilities = RecordField(Capabilities, null=True)
    # Set where a rule or grant approved it: what it may touch without asking.
    scope = RecordField(Scope, null=True)
    pause = models.BinaryField(null=True)  # See codeact_app.runs.dumps.
    held = JsonText(default=list)  # The keys of the requests that it paused on.
    allowance_used = JsonText(default=dict)
    marks_used = JsonText(default=list)  # The approved rows and earlier effects that its calls have matched.
    output_chars = models.PositiveBigIntegerField(default=0)
    result = AnyText(default="")  # What the model is told.
    reported = models.BooleanField(default=False)  # The result is in the model's history.
    unsalvaged = models.BooleanField(default=False)  # Cut off, and its files are not stored yet.
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)
    seconds = models.FloatField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="execution_numbers")]
        indexes = [models.Index(fields=["ended_at"], condition=models.Q(unsalvaged=True), name="unsalvaged")]


class Approval(models.Model):
    class Kind(models.TextChoices):
        CODE = "code"
        CALL = "call"
        FILE = "file"
        PLAN = "plan"

    class Status(models.TextChoices):
        PENDING = "pending"
        APPROVED = "approved"
        REJECTED = "rejected"
        CANCELLED = "cancelled"  # Its run ended first.
        SUPERSEDED = "superseded"  # Issued again, because the agent's tools or mounts changed.

    class Via(models.TextChoices):
        PERSON = "person"
        RULE = "rule"
        GRANT = "grant"
        ROUTINE = "routine"
        ALLOWANCE = "allowance"
        EXPIRY = "expiry"
        SYSTEM = "system"

    id = id_field()
    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="approvals")
    execution = models.ForeignKey(Execution, on_delete=models.CASCADE, related_name="approvals")
    kind = models.CharField(max_length=4, choices=Kind.choices)
    key = AnyText()  # Which request of the execution this is. It stays the same when issued again.
    status = models.CharField(max_length=10, choices=Status.choices, default=Status.PENDING)
    subject = RecordField(Subject)
    capabilities = RecordField(Capabilities)
    digest = models.CharField(max_length=64)
    required = models.PositiveSmallIntegerField(default=1)
    # Only members of this group may decide. None for any operator who sees the run.
    approvers = remembered("auth.Group", null=True, db_index=False)
    votes = RecordField(tuple[Vote, ...], default=tuple)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()

    decided_at = models.DateTimeField(null=True)
    decider = remembered("User", null=True, db_index=False)
    decided_by = AnyText(default="")  # A person's name, or a rule's.
    decided_via = models.CharField(max_length=10, choices=Via.choices, blank=True)
    reason = AnyText(default="")
    allowance = models.PositiveIntegerField(default=0)  # Later calls of this tool that need not ask.

    class Meta:
        indexes = [
            models.Index(fields=["status", "id"], name="approval_by_status"),
            models.Index(fields=["expires_at"], condition=models.Q(status="pending"), name="approval_expiry"),
        ]
