"""The ledger: each call that may have changed something, and what policies' caps have let through."""

from django.db import models
from django.utils import timezone

from codeact_app.models.executions import Approval, Execution
from codeact_app.models.fields import AnyText, JsonText, remembered
from codeact_app.models.runs import Run


class Effect(models.Model):
    """One call of a tool that is not read-only. It is written before the call, with the outcome `unknown`."""

    class Outcome(models.TextChoices):
        DONE = "done"
        FAILED = "failed"  # It certainly did not happen.
        UNKNOWN = "unknown"  # It may have happened.
        REFUSED = "refused"  # A person or a policy said no.
        SKIPPED = "skipped"  # It repeats an earlier effect, whose result the script got instead.

    class Via(models.TextChoices):
        PERSON = "person"  # They decided the call itself, alone or as a row of a plan.
        SCRIPT = "script"  # They approved a script whose summary names the tool.
        RULE = "rule"
        GRANT = "grant"
        ROUTINE = "routine"  # They approved the routine, in an earlier run.
        ALLOWANCE = "allowance"
        POLICY = "policy"
        AGENT = "agent"  # Neither the agent nor the tool asks.
        EXPIRY = "expiry"
        SYSTEM = "system"

    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="effects")
    execution = models.ForeignKey(Execution, on_delete=models.CASCADE, related_name="effects", db_index=False)
    index = models.PositiveIntegerField()  # Among all of the execution's calls, from 1.
    tool = models.CharField(max_length=200)
    arguments = JsonText()
    fingerprint = models.CharField(max_length=64, db_index=True)  # Of the tool and the arguments.
    proposed_fingerprint = models.CharField(max_length=64, default="")  # Of what a reviewer edited.
    # Sent to tools that take an idempotency key. An effect that is tried again keeps it.
    idempotency_key = models.CharField(max_length=64, default="")
    # The earlier effect that this one skips or tries again. Pruning may remove it first.
    repeats = remembered("self", null=True, db_index=False)

    authorised_via = models.CharField(max_length=10, choices=Via.choices)
    authorised_by = AnyText(default="")  # The names of the people, or of the rule or policy.
    approval = models.ForeignKey(Approval, on_delete=models.CASCADE, null=True, related_name="effects")
    at = models.DateTimeField(default=timezone.now)

    outcome = models.CharField(max_length=8, choices=Outcome.choices, default=Outcome.UNKNOWN)
    result = JsonText(null=True)
    exact_result = models.TextField(default="")  # With its Python types, where JSON loses them.
    error = AnyText(default="")  # What the script was told in place of a result.
    ended_at = models.DateTimeField(null=True)  # None during the call, and for good if it was cut off.

    # Made on upgrade from an older run's events, in which long arguments and results were shortened.
    from_events = models.BooleanField(default=False)
    indexed = models.BooleanField(default=False)  # Search has read it as it is now.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["execution", "index"], name="effect_once")]
        indexes = [models.Index(fields=["id"], condition=models.Q(indexed=False), name="effect_unindexed")]


class CapUsage(models.Model):
    """What a policy has allowed in one period, for one value of its `by`. It changes with the ledger."""

    bucket = models.CharField(primary_key=True, max_length=64)
    millionths = models.BigIntegerField()
