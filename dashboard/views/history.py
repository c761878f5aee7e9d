"""The list of runs, and what can be done with a past one."""

from typing import Any

from django import forms
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from codeact_app.access import permissions
from codeact_app.history import export as exports
from codeact_app.history import listing, names, overview, search
from codeact_app.models import Role, Run, User
from dashboard.web import downloads

PAGE_RUNS = 50
_SHOWN = (
    *("title", "status", "agent_name", "requester_name", "scripted", "created_at"),
    *("active_seconds", "input_tokens", "output_tokens"),
)


class RunFilters(forms.Form):
    q = forms.CharField(
        label="Search",
        max_length=search.MAX_QUERY_CHARS,
        widget=forms.SearchInput({"placeholder": "Prompts, code and answers"}),
    )
    agent = forms.CharField(widget=forms.Select)
    status = forms.ChoiceField(choices=[("", "Any"), *Run.Status.choices])
    person = forms.CharField(widget=forms.Select)
    tool = forms.CharField(label="Tool used", widget=forms.Select)
    since = forms.DateField(
        label="From", widget=forms.DateInput({"type": "date"}), input_formats=["%Y-%m-%d"]
    )
    until = forms.DateField(label="To", widget=forms.DateInput({"type": "date"}), input_formats=["%Y-%m-%d"])

    def __init__(self, user: User, data: Any) -> None:
        super().__init__(data, label_suffix="")
        for field in self.fields.values():
            field.required = False
        runs = permissions.runs_for(user)
        agents = permissions.agents_for(user).values_list("name", flat=True)
        self._offer("agent", [*agents, *names.deleted("agent", runs).values()])
        self._offer("tool", overview.tools_used(user))
        if user.role != Role.REQUESTER:
            people = User.objects.values_list("username", flat=True)
            self._offer("person", [*people, *names.deleted("requester", runs).values()])
        elif data.get("person"):  # From a link. They see only their own runs, so it is not offered otherwise.
            self._offer("person", [])
        else:
            del self.fields["person"]

    def _offer(self, field: str, offered: list[str]) -> None:
        """A link may name something that is not on offer; the list still has to show its filter."""
        choices = sorted({*offered, self.data.get(field, "")} - {""})
        self.fields[field].widget.choices = [("", "Any"), *((name, name) for name in choices)]

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and since > until:
            self.add_error("until", "This is before the first day.")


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
