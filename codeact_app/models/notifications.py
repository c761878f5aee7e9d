"""Who is told that something needs a person, and what is owed to them."""

from django.db import models
from django.utils import timezone

from codeact_app.models.configuration import Named
from codeact_app.models.executions import Approval
from codeact_app.models.fields import AnyText
from codeact_app.models.runs import Run


class Receiver(Named):
    class Kind(models.TextChoices):
        EMAIL = "email", "Email"
        WEBHOOK = "webhook", "Signed webhook"
        SLACK = "slack", "Slack"
        TEAMS = "teams", "Microsoft Teams"

    kind = models.CharField(max_length=16, choices=Kind.choices)
    to = models.JSONField(default=list, blank=True)  # Email addresses.
    url = models.CharField(max_length=1000, blank=True)  # A signed webhook's. A chat's URL is a secret.
    sealed_secrets = models.TextField(blank=True, editable=False)
    on_waiting = models.BooleanField(default=True)
    on_expiring = models.BooleanField(default=True)
    on_failed = models.BooleanField(default=True)
    on_routine = models.BooleanField(default=True)
    # Empty for all. Ids and not links, so that deleting its only agent does not open it to the others.
    agent_ids = models.JSONField(default=list, blank=True, editable=False)
    # Groups. If there are any, it hears only of the requests that one of them must decide.
    approver_ids = models.JSONField(default=list, blank=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    scanned_at = models.DateTimeField(null=True, editable=False)  # Deliveries exist for all before this.

    class Meta(Named.Meta):
        verbose_name = "notification receiver"


class Delivery(models.Model):
    class Event(models.TextChoices):
        WAITING = "approval.waiting"
        EXPIRING = "approval.expiring"
        FAILED = "run.failed"
        ROUTINE = "routine.completed"
        TEST = "test"

    receiver = models.ForeignKey(
        Receiver, on_delete=models.CASCADE, related_name="deliveries", db_index=False
    )
    event = models.CharField(max_length=20, choices=Event.choices)
    # The approval's id; or the run's with its epoch, because a run that is retried can fail again.
    key = models.CharField(max_length=40)
    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="+", null=True)
    approval = models.ForeignKey(Approval, on_delete=models.CASCADE, related_name="+", null=True)
    # Requests made together share one notice. This is the key of the delivery that carries it.
    told_with = models.CharField(max_length=40, default="")
    refused = models.JSONField(default=list)  # The email addresses still owed it, once others have it.
    due_at = models.DateTimeField(null=True)  # None once it is sent or given up.
    attempts = models.PositiveSmallIntegerField(default=0)
    tried_at = models.DateTimeField(null=True)
    error = AnyText(default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["receiver", "event", "key"], name="told_once")]
        indexes = [
            models.Index(fields=["receiver", "due_at"], name="delivery_by_due"),
            models.Index(fields=["receiver", "tried_at"], name="delivery_by_try"),
        ]
