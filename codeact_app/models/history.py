"""What search and the overview read. All of it is derived from runs by codeact_app.history.index."""

from django.db import models

from codeact_app.models.fields import JsonText


class RunDigest(models.Model):
    """A run's words, and what it has added to the tallies. The database's full-text index covers `words`."""

    run_id = models.CharField(max_length=23, unique=True)
    seq = models.PositiveIntegerField(default=0)
    tallied = JsonText(default=list)  # [day, measure, value] for each.
    words = models.TextField(default="")


class Tally(models.Model):
    """One measure's total for a day and an agent: over one person's runs, or over everyone's."""

    EVERYONE = 0

    pk = models.CompositePrimaryKey("requester_id", "measure", "agent_id", "day")
    requester_id = models.BigIntegerField()
    measure = models.CharField(max_length=210)
    agent_id = models.BigIntegerField()
    day = models.DateField()
    value = models.BigIntegerField()
