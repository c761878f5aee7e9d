"""What models have cost, and the most that a group may spend."""

from django.contrib.auth.models import Group
from django.core.validators import MinValueValidator
from django.db import models


class Spending(models.Model):
    """One person's runs of one agent, by the month of each turn. It outlives the runs and the agent."""

    pk = models.CompositePrimaryKey("month", "agent_id", "requester_id")
    month = models.DateField()  # Its first day.
    agent_id = models.BigIntegerField()
    requester_id = models.BigIntegerField()
    cost = models.FloatField()


class GroupBudget(models.Model):
    """For the runs that the group's members start."""

    group = models.OneToOneField(Group, on_delete=models.CASCADE, primary_key=True, related_name="budget")
    monthly_budget = models.FloatField(validators=[MinValueValidator(0)])
