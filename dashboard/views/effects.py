"""The ledger: find effects, see who or what authorised each, and export them."""

import json
from collections.abc import AsyncIterator, Iterator
from itertools import islice
from typing import Any

from django.db.models import F, QuerySet, TextField
from django.db.models.functions import Cast, Left
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from codeact_app.effects.wire import effect_json
from codeact_app.errors import Conflict, Invalid
from codeact_app.history.effect_search import Filters, find
from codeact_app.models import Effect, Execution, User
from codeact_app.runtime.database import slow_db
from dashboard.rendering.spreadsheet import csv_lines
from dashboard.timeline.values import as_json
from dashboard.views.filters import EffectFilters
from dashboard.views.parameters import whole_number
from dashboard.web import downloads

PAGE_EFFECTS = 50
MAX_SHOWN_CHARS = 4000  # Of arguments, or of a result. The rest is not even read.
EXPORT_BATCH = 200
MAX_ARGUMENT_COLUMNS = 30
_EXPORTED = (
    *("id", "at", "run", "agent", "asked_by", "tool", "outcome", "authorised_via", "authorised_by"),
    *("arguments", "result", "error", "from_events"),
)
_OF_RUN = {"agent": F("run__agent_name"), "asked_by": F("run__requester_name")}


@require_safe
def effect_list(request: Any) -> HttpResponse:
    form = EffectFilters(request.user, request.GET)
    context: dict[str, Any] = {"filters": form, "filtered": True}
    if not form.is_valid():
        return render(request, "history/effects.html", context, status=422)
    context["filtered"] = any(form.cleaned_data.values())
    context["before"] = before = whole_number(request.GET, "before", 0)
    try:
        found = _shown(find(request.user, Filters(**form.cleaned_data), PAGE_EFFECTS + 1, before))
    except Conflict as backlog:
        return render(request, "history/effects.html", context | {"problem": backlog}, status=backlog.status)
    context["effects"] = found[:PAGE_EFFECTS]
    context["older"] = found[PAGE_EFFECTS - 1]["id"] if len(found) > PAGE_EFFECTS else None
    return render(request, "history/effects.html", context)


def _shown(effects: QuerySet[Effect]) -> list[dict[str, Any]]:
    starts = {
        f"{name}_text": Left(Cast(name, TextField()), MAX_SHOWN_CHARS) for name in ("arguments", "result")
    }
    columns = ("id", "run_id", "approval_id", "tool", "outcome", "authorised_via", "authorised_by", "at")
    rows: list[Any] = list(
        effects.values(*columns, "error", "ended_at", "from_events", "execution__status", **_OF_RUN, **starts)
    )
    for row in rows:
        if row["ended_at"] is None and row["execution__status"] == Execution.Status.EXECUTING:
            row["outcome"] = "running"
        for name in ("arguments", "result"):
            stored = row[f"{name}_text"] or ""
            if len(stored) == MAX_SHOWN_CHARS:
                row["cut"], row[f"{name}_text"] = True, f"{stored}…"
            elif stored:
                row[name] = json.loads(stored)
                row[f"{name}_text"] = as_json(row[name])
    return rows


@require_safe
def export(request: Any) -> StreamingHttpResponse:
    form = EffectFilters(request.user, request.GET)
    if not form.is_valid():
        raise Invalid(" ".join(f"{form[name].label}: {errors[0]}" for name, errors in form.errors.items()))
    filters = Filters(**form.cleaned_data)
    first = _batch(request.user, filters, None)  # Here, so that a refusal is a page and not half a file.
    return downloads.download(_csv(request.user, filters, first), "effects.csv", "text/csv; charset=utf-8")


def _batch(user: User, filters: Filters, before: int | None) -> list[dict[str, Any]]:
    found = find(user, filters, EXPORT_BATCH, before).annotate(**_OF_RUN)
    return [effect_json(each) | {name: getattr(each, name) for name in _OF_RUN} for each in found]


async def _csv(user: User, filters: Filters, batch: list[dict[str, Any]]) -> AsyncIterator[bytes]:
    """One tool's arguments also get a column each, so that a spreadsheet can add them up."""
    names = dict.fromkeys(name for each in batch for name in each["arguments"]) if filters.tool else {}
    spread = list(names)[:MAX_ARGUMENT_COLUMNS]

    def cells(effects: list[dict[str, Any]]) -> Iterator[list[Any]]:
        for each in effects:
            yield [*(each[name] for name in _EXPORTED), *map(each["arguments"].get, spread)]

    def encoded(effects: list[dict[str, Any]]) -> bytes:
        return "".join(islice(csv_lines(cells(effects)), 1, None)).encode()  # Without a byte order mark.

    yield "".join(csv_lines([[*_EXPORTED, *(f"arguments.{name}" for name in spread)]])).encode()
    while batch:
        yield await slow_db(encoded, batch)
        batch = await slow_db(_batch, user, filters, int(batch[-1]["id"]))
