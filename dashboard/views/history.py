"""The list of runs, and what can be done with a past one."""

from typing import Any

from django import forms
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from codeact_app.access import permissions
from codeact_app.history import export as exports
from codeact_app.history import listing
from dashboard.views.filters import RunFilters
from dashboard.web import downloads

PAGE_RUNS = 50
_SHOWN = (
    "supplied",
    *("title", "status", "agent_name", "requester_name", "scripted", "created_at"),
    *("active_seconds", "input_tokens", "output_tokens"),
)


class Place(forms.Form):
    before = forms.SlugField(required=False)
    after = forms.SlugField(required=False)


@require_safe
def run_list(request: Any) -> HttpResponse:
    filters, place = RunFilters(request.user, request.GET), Place(request.GET)
    context: dict[str, Any] = {"filters": filters, "can_start": permissions.can_start(request.user)}
    if not filters.is_valid():
        return render(request, "history/runs.html", {**context, "filtered": True}, status=422)
    runs = listing.filter_runs(request.user, **filters.cleaned_data).only(*_SHOWN)
    context["page"] = listing.page(runs, PAGE_RUNS, **(place.cleaned_data if place.is_valid() else {}))
    context["filtered"] = any(filters.cleaned_data.values())
    return render(request, "history/runs.html", context)


@require_safe
def export(request: Any, run_id: str, format: str) -> StreamingHttpResponse:
    run = permissions.get_run(request.user, run_id)
    if format == "json":
        return downloads.download(exports.as_json(run), f"run-{run.id}.json", "application/json")
    return downloads.download(exports.as_markdown(run), f"run-{run.id}.md", "text/markdown; charset=utf-8")
