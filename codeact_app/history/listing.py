"""The list of runs, for pages and the API."""

from dataclasses import dataclass
from datetime import date, datetime, time

from django.db.models import Count, Max, Min, Q, QuerySet
from django.utils import timezone

from codeact_app.access import permissions
from codeact_app.history import names, search
from codeact_app.models import Run, ToolUse, User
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
        runs = runs.filter(names.going_by("agent", agent))
    if person:
        runs = runs.filter(names.going_by("requester", person))
    if status:
        runs = runs.filter(status=storable(status))
    if tool:
        runs = runs.filter(id__in=ToolUse.objects.filter(tool=storable(tool)).values("run_id"))
    if since or until:
        runs = _started(runs, *period(since, until))
    return search.matching(runs, q) if q.strip() else runs


@dataclass(frozen=True)
class Page:
    runs: list[Run]
    newer: str | None  # The `after` of the page before this one.
    older: str | None  # The `before` of the next.


def page(runs: QuerySet[Run], size: int, before: str = "", after: str = "") -> Page:
    """Pages by id, so that a deep page costs what the first does, and new runs shift nothing."""
    if after:
        rows = list(runs.filter(id__gt=after).reverse()[: size + 1])
        if len(rows) > size:
            return Page(rows[size - 1 :: -1], newer=rows[size - 1].id, older=rows[0].id)
        before = ""  # The top is within reach: show a full first page.
    rows = list((runs.filter(id__lt=before) if before else runs)[: size + 1])
    newer = (rows[0].id if rows else before) if before else None
    return Page(rows[:size], newer, older=rows[size - 1].id if len(rows) > size else None)


def _started(runs: QuerySet[Run], first: datetime, last: datetime) -> QuerySet[Run]:
    """Lists go by id, so the period's ids tell the database where to start and stop."""
    within = Q(created_at__range=(first, last))
    # With a count beside them, PostgreSQL does not seek the least and greatest by walking all the runs.
    ids = Run.objects.filter(within).aggregate(count=Count("*"), low=Min("id"), high=Max("id"))
    return runs.filter(within, id__range=(ids["low"], ids["high"])) if ids["count"] else runs.none()


def period(since: date | None, until: date | None) -> tuple[datetime, datetime]:
    """The first and the last moment of these days."""
    return _moment(since or date.min, time.min), _moment(until or date.max, time.max)


def _moment(day: date, clock: time) -> datetime:
    return timezone.make_aware(datetime.combine(min(max(day, _DATES[0]), _DATES[1]), clock))
