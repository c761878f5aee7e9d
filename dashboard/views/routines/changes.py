"""Saving a script as a routine, and changing one."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from codeact_app.access import permissions
from codeact_app.actions import routines
from codeact_app.errors import Invalid
from codeact_app.routines import assembly
from dashboard.views.routines.forms import ChangeForm, SaveForm
from dashboard.web.forms import posted
from dashboard.web.submissions import once

_STATE_CHANGES = {
    "pause": (routines.pause_routine, "{} is paused."),
    "resume": (routines.resume_routine, "{} can run again."),
    "withdraw": (routines.withdraw_approval, "The approval of {} is withdrawn. Its next run asks."),
    "delete": (routines.delete_routine, "{} is deleted. Its runs stay in the history."),
}


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
@once
def save_as_routine(request: Any, run_id: str, execution_id: str) -> HttpResponse:
    script = routines.succeeded_script(request.user, run_id, execution_id)
    run, code = script.run, assembly.standing_alone(script)
    form = SaveForm(code, posted(request), run.time_zone)
    if form.is_valid():
        with form.showing_refusals():
            table = form.table()
            # A script in a routine's run may use that routine's parameters.
            table["parameters"] += [{"name": name, "type": kind} for name, kind in run.argument_types.items()]
            saved = routines.create_routine(request.user, run.agent_id, form.cleaned_data["name"], table)
            messages.success(request, f"{saved.row} is saved.")
            return redirect("routine", saved.row.name)
    added = code.removesuffix(script.code).count("\n") - 1
    return render(request, "routines/save.html", {"form": form, "run": run, "added_lines": max(added, 0)})


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
@once
def change(request: Any, name: str) -> HttpResponse:
    """With `?run=` and `?script=`, the form offers that script as the new code."""
    routine = permissions.get_managed_routine(request.user, name)
    offered = {}
    if "script" in request.GET:
        script = routines.succeeded_script(request.user, request.GET.get("run", ""), request.GET["script"])
        offered["code"] = assembly.standing_alone(script)
    form = ChangeForm(routine, posted(request), seen=routines.version_of(routine), **offered)
    if form.is_valid():
        with form.showing_refusals():
            data = form.cleaned_data
            saved = routines.change_routine(request.user, name, data["seen"], data["name"], form.table())
            messages.success(request, f"{saved.row} is saved.")
            return redirect("routine", saved.row.name)
    return render(request, "routines/change.html", {"form": form, "routine": routine, "offered": offered})


@require_POST
@once
def change_state(request: Any, name: str) -> HttpResponse:
    permissions.get_managed_routine(request.user, name)
    if (wanted := request.POST.get("do", "")) not in _STATE_CHANGES:
        raise Invalid(f"Choose one of: {', '.join(_STATE_CHANGES)}.")
    act, said = _STATE_CHANGES[wanted]
    act(request.user, name)
    messages.success(request, said.format(name))
    return redirect("routines") if wanted == "delete" else redirect("routine", name)


@require_POST
@once
def ask_to_fix(request: Any, run_id: str) -> HttpResponse:
    return redirect("run", routines.ask_to_fix(request.user, run_id).pk)
