"""The effects that a person sees, narrowed by filters and words, for the page, its export and the API."""

from dataclasses import dataclass
from datetime import date

from django.db import connection
from django.db.models import Max, Min, QuerySet

from codeact_app.access import permissions
from codeact_app.errors import Conflict
from codeact_app.history import effect_index, listing, names, search
from codeact_app.history.effect_index import token
from codeact_app.models import Effect, EffectHour, Role, User, rows

MAX_ID = 2**62
# PostgreSQL's index gives matches in no order, so it is asked for one stretch of ids at a time, newest first.
# The migration that made the index gives each row its stretch's token, `_s` and a number.
# `+ 0` keeps the planner from walking the primary key, which would read a whole stretch for a rare word.
_NEWEST_ON_POSTGRES = """
    SELECT id FROM generate_series(
        least(%s, (SELECT coalesce(max(id), 0) FROM codeact_app_effectwords)) / 16384,
        greatest(%s, (SELECT min(id) FROM codeact_app_effectwords)) / 16384,
        -1
    ) stretch, LATERAL (
        SELECT id FROM codeact_app_effectwords
        WHERE lexemes @@ ('_s' || stretch || %s)::tsquery {tests} AND id + 0 BETWEEN %s AND %s
        ORDER BY id + 0 DESC LIMIT %s
    ) newest LIMIT %s
"""


@dataclass(frozen=True)
class Filters:
    run: str = ""
    tool: str = ""
    outcome: str = ""
    person: str = ""  # Who started the run, or approved or refused the effect.
    since: date | None = None
    until: date | None = None
    q: str = ""


def find(user: User, filters: Filters, count: int, before: int | None = None) -> QuerySet[Effect]:
    """Up to `count` effects with ids below `before`, newest first."""
    wanted, visible = _wanted(user, filters), permissions.effects_for(user)
    hidden = [token("agent", pk) for pk in permissions.closed_agent_ids(user)]
    low, high = 0, (before or MAX_ID) - 1
    if not (wanted or hidden or filters.since or filters.until):
        ids = list(visible.filter(id__lte=high).order_by("-id").values_list("id", flat=True)[:count])
        return Effect.objects.filter(id__in=ids).order_by("-id")
    if effect_index.catch_up():
        raise Conflict("Many new effects are still being indexed. Try again in a minute.")
    if filters.since or filters.until:
        first, last = listing.period(filters.since, filters.until)
        hours = EffectHour.objects.filter(
            hour__range=(effect_index.hour_of(first), effect_index.hour_of(last))
        )
        bounds = hours.aggregate(low=Min("first_id", default=1), high=Max("last_id", default=0))
        low, high, visible = bounds["low"], min(high, bounds["high"]), visible.filter(at__range=(first, last))
    matches = _on_sqlite if connection.vendor == "sqlite" else _on_postgres
    ids, asked = [], count
    # The index only proposes. Whether this person may see an effect is for the ledger to say.
    while len(ids) < count and low <= high and all(wanted):
        proposed = matches(wanted or [[effect_index.EVERY_EFFECT]], hidden, low, high, asked)
        ids += sorted(visible.filter(id__in=proposed).values_list("id", flat=True), reverse=True)
        high, asked = proposed[-1] - 1 if len(proposed) == asked else -1, min(4 * asked, 2000)
    return Effect.objects.filter(id__in=ids[:count]).order_by("-id")


def _wanted(user: User, filters: Filters) -> list[list[str]]:
    """An effect must have one of the words or tokens in each list."""
    exact = {"run": filters.run, "tool": filters.tool, "outcome": filters.outcome}
    wanted = [[token(field, value)] for field, value in exact.items() if value]
    if user.role == Role.REQUESTER:
        wanted.append([token("requester", user.pk)])
    if filters.person:
        started = [token("requester", pk) for pk in names.ids_of("requester", filters.person)]
        wanted.append([token("approver", filters.person), *started])
    if filters.q.strip():
        wanted += [[word] for word in search.words_of(filters.q)] or [[]]
    return wanted


def _on_sqlite(wanted: list[list[str]], hidden: list[str], low: int, high: int, count: int) -> list[int]:
    def any_of(words: list[str]) -> str:
        return "(" + " OR ".join(f'"{word}"' for word in words) + ")"

    query = f"({' AND '.join(map(any_of, wanted))})" + (f" NOT {any_of(hidden)}" if hidden else "")
    found = rows.execute(
        "SELECT rowid FROM codeact_effect_search WHERE codeact_effect_search MATCH %s "
        "AND rowid BETWEEN %s AND %s ORDER BY rowid DESC LIMIT %s",
        [query, low, high, count],
    )
    return [pk for (pk,) in found]


def _on_postgres(wanted: list[list[str]], hidden: list[str], low: int, high: int, count: int) -> list[int]:
    # As separate tests, the index skips from one's matches to the next's. Joined by &, it tries each row.
    tests = [" | ".join(f"'{word}'" for word in words) for words in wanted]
    sql = _NEWEST_ON_POSTGRES.format(tests="AND lexemes @@ %s::tsquery " * len(tests))
    not_hidden = "".join(f" & !'{word}'" for word in hidden)
    return [pk for (pk,) in rows.execute(sql, [high, low, not_hidden, *tests, low, high, count, count])]
