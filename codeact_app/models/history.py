"""What search and the overview read. All of it is derived from runs by codeact_app.history."""

from datetime import date, timedelta

from django.db import models

from codeact_app.models.fields import JsonText


class RunDigest(models.Model):
    """A run's words, and what it has added to the tallies. The database's full-text index covers `words`."""

    run_id = models.CharField(max_length=23, unique=True)
    day = models.DateField()
    tallied = JsonText(default=dict)
    words = models.TextField(default="")

    class Meta:
        # From a full-text match to its run, without reading the words.
        indexes = [models.Index(fields=["id", "run_id"], name="digest_run")]


class Tally(models.Model):
    """One measure's total for a span of days and an agent: over one person's runs, or over everyone's."""

    class Span(models.IntegerChoices):
        EVER = 0
        DAY = 1
        WEEK = 7

        def first_day(self, day: date) -> date:
            """Of the span that holds `day`. Weeks start on Monday."""
            return day - timedelta(day.weekday() % self) if self else date.min

    EVERYONE = 0

    pk = models.CompositePrimaryKey("requester_id", "span", "day", "measure", "agent_id")
    requester_id = models.BigIntegerField()
    span = models.PositiveSmallIntegerField(choices=Span.choices)
    day = models.DateField()  # The span's first.
    measure = models.CharField(max_length=210)
    agent_id = models.BigIntegerField()
    value = models.BigIntegerField()

    class Meta:
        # The cost by person reads across people, whom the key keeps apart.
        indexes = (
            models.Index(fields=["span", "day"], name="tally_costs", condition=models.Q(measure="cost")),
        )


class EffectWords(models.Model):
    """What an effect is found by: its words, and a token for each filter. The full-text index covers them."""

    id = models.BigIntegerField(primary_key=True)  # The effect's.
    words = models.TextField()


class EffectHour(models.Model):
    """The ids between which an hour's effects lie. It tells a search by date where to start and stop."""

    hour = models.BigIntegerField(primary_key=True)  # Since 1970.
    first_id = models.BigIntegerField()
    last_id = models.BigIntegerField()
