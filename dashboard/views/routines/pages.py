"""The list of routines, and one routine with the form that starts it."""

import secrets
from itertools import islice
from typing import Any

from django.db.models import OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from codeact_app.access import permissions
from codeact_app.actions import routines
from codeact_app.digests import digest
from codeact_app.models import Artifact, Execution, Routine, Run, User
from codeact_app.routines import parameters, schedules
from codeact_app.runtime import dispatch
from dashboard.views.routines.forms import StartForm

RECENT_RUNS = 10
SHOWN_FILES = 20
NEXT_TIMES = 3


@require_safe
@never_cache
def routine_list(request: Any) -> HttpResponse:
    latest = permissions.runs_for(request.user).filter(routine=OuterRef("pk")).order_by("-id")
    listed = permissions.routines_for(request.user).annotate(
        **{f"last_{column}": Subquery(latest.values(column)[:1]) for column in ("status", "created_at")}
    )
    return render(request, "routines/list.html", {"routines": listed})


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def routine_page(request: Any, name: str) -> HttpResponse:
    user = request.user
    routine = permissions.get_routine(user, name)
    form = StartForm(routine)
    if request.method == "POST":
        permissions.require(permissions.can_start(user), "start runs")
        form = StartForm(routine, request.POST, request.FILES)
        if form.is_valid():
            values, files = form.values(), form.uploads()
            # Sent twice, the form starts one run. With other values or files it is a new request.
            sent = [request.POST.get("key"), name, values, [(file.name, file.size) for _, file in files]]
            with form.showing_refusals():
                run = routines.start_routine(user, name, values, files, digest(sent) if sent[0] else None)
                return redirect("run", run.pk)
    context = {
        "routine": routine,
        "form": form,
        "key": secrets.token_urlsafe(),
        "can_start": permissions.can_start(user),
        "can_manage": permissions.can_manage(user, routine),
        "owner": User.objects.filter(pk=routine.owner_id or 0).first(),
    }
    return render(request, "routines/page.html", context | _schedule(routine) | _history(user, routine))


def _schedule(routine: Routine) -> dict[str, Any]:
    if not routine.schedule:
        return {}
    zone, due_at = schedules.zone_of(routine), routine.due_at
    coming = [due_at, *islice(schedules.times_after(routine, due_at), NEXT_TIMES - 1)] if due_at else []
    return {
        "schedule": schedules.in_words(routine),
        "zone": zone.key,
        "coming": [
            f"{moment.astimezone(zone):%a %d %b %Y, %H:%M:%S}".removesuffix(":00") for moment in coming
        ],
        "without_default": parameters.without_default(routine),
        "no_worker": due_at and due_at < timezone.now() and not dispatch.current().live_workers(),
    }


def _history(user: User, routine: Routine) -> dict[str, Any]:
    runs = permissions.runs_for(user).filter(routine=routine).defer("answer").order_by("-id")
    recent = list(runs[:RECENT_RUNS])
    written = Artifact.objects.filter(kind=Artifact.Kind.WRITTEN).order_by("id")
    completed = [run.pk for run in recent if run.status == Run.Status.COMPLETED]
    newest = written.filter(run__in=completed).order_by("run_id").last()
    files = {each.path: each for each in written.filter(run=newest.run_id)} if newest else {}
    latest = recent[0] if recent else None
    return {
        "runs": recent,
        "latest": latest,
        "files": list(files.values())[:SHOWN_FILES],
        "more_files": len(files) > SHOWN_FILES,
        "newest_file": newest,
        "fix": _fix_in(latest, routine) if latest else None,
    }


def _fix_in(run: Run, routine: Routine) -> Execution | None:
    """The script that a model got to work after the routine's own had failed."""
    if run.driver != Run.Driver.MODEL or run.status != Run.Status.COMPLETED:
        return None
    scripts = list(run.executions.only("status", "code").order_by("number"))
    if scripts and scripts[0].code == routine.code and scripts[0].status != Execution.Status.SUCCEEDED:
        return scripts[-1] if scripts[-1].status == Execution.Status.SUCCEEDED else None
    return None
