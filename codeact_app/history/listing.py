"""The list of runs, for pages and the API."""

from datetime import date, datetime, time

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from codeact_app import permissions
from codeact_app.history import search
from codeact_app.models import Agent, Run, ToolUse, User
from codeact_app.models.fields import storable

_DATES = (date(1970, 1, 1), date(9000, 1, 1))  # Beyond these, a shift of time zone could overflow.


def filter_runs(
    user: User,
    *,
    agent: str = "",
    status: str = "",
    person: str = "",
    tool: str = "",
    since: date | None = None,
    until: date | None = None,
    q: str = "",
) -> QuerySet[Run]:
    """The runs that a person sees, newest first. Both dates are included. Page with `id__lt`."""
    runs = permissions.runs_for(user).order_by("-id")
    if agent:
        runs = runs.filter(_named("agent", Agent.objects.filter(name=storable(agent)), agent))
    if person:
        runs = runs.filter(_named("requester", User.objects.filter(username=storable(person)), person))
    if status:
        runs = runs.filter(status=storable(status))
    if tool:
        runs = runs.filter(Exists(ToolUse.objects.filter(run=OuterRef("id"), tool=storable(tool))))
    if since:
        runs = runs.filter(created_at__gte=_moment(since, time.min))
    if until:
        runs = runs.filter(created_at__lte=_moment(until, time.max))
    return search.matching(runs, q) if q.strip() else runs


def _named(link: str, holder: QuerySet, name: str) -> Q:
    """Runs of whatever has this name now, also from before it was renamed; else of what once had it."""
    holder_id = holder.values_list("id", flat=True).first()
    return Q((f"{link}_id", holder_id)) if holder_id else Q((f"{link}_name", storable(name)))


def _moment(day: date, clock: time) -> datetime:
    return timezone.make_aware(datetime.combine(min(max(day, _DATES[0]), _DATES[1]), clock))
