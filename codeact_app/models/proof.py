"""What shows that decisions and effects are as they were written. docs/effects.md explains the scheme."""

from django.db import models


class Seal(models.Model):
    """A keyed hash of one row, made in its transaction. With no foreign key, it outlives the row."""

    class Kind(models.TextChoices):
        DECISION = "decision"  # A closed approval.
        CALL = "call"  # An effect, as it was before its call.
        OUTCOME = "outcome"  # How that effect ended.

    run_id = models.CharField(max_length=23)
    kind = models.CharField(max_length=8, choices=Kind.choices)
    row_id = models.CharField(max_length=23)
    mac = models.CharField(max_length=64)
    link = models.PositiveBigIntegerField(null=True)  # The number of the link that took it into the chain.

    class Meta:
        indexes = [
            models.Index(fields=["run_id"], name="seal_by_run"),
            models.Index(fields=["id"], condition=models.Q(link=None), name="seal_unlinked"),
        ]


class Link(models.Model):
    """One step of the chain. Links are never removed."""

    number = models.PositiveBigIntegerField(primary_key=True)  # From 1, without gaps.
    body = models.TextField()  # JSON, kept as the very text that `mac` covers.
    mac = models.CharField(max_length=64)
