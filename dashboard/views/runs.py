"""Starting a run, watching it, and what people can do to it. An action's page learns its result live."""

from typing import Any

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from codeact_app.access import permissions
from codeact_app.actions import decisions, runs
from codeact_app.digests import digest
from codeact_app.errors import NotFound
from codeact_app.models import Agent, Run
from codeact_app.routines.schedules import time_zones
from codeact_app.runtime import dispatch
from dashboard.rendering.code import unix_newlines
from dashboard.timeline import timeline_of
from dashboard.views.parameters import whole_number

RECENT_RUNS = 5
SHOWN_ROUTINES = 6


@require_http_methods(["GET", "HEAD", "POST"])
def home(request: Any) -> HttpResponse:
    user = request.user
    if request.method == "POST":
        agent, prompt, files = request.POST.get("agent", ""), _prompt(request), request.FILES.getlist("files")
        key = _idempotency_key(request, agent, prompt, [(file.name, file.size) for file in files])
        return redirect(
            "run", runs.start_run(user, agent, prompt, files, key, time_zone=_time_zone(request)).id
        )
    if not permissions.can_start(user):
        return redirect("runs")
    agents = list(permissions.agents_for(user).exclude(connection=None).select_related("connection"))
    recent = permissions.runs_for(user).filter(requester=user).defer("answer").order_by("-id")[:RECENT_RUNS]
    with_model = [agent.name for agent in agents if agent.connection and not agent.connection.scripted]
    # The example is the default only until there is something real.
    lately = [run.agent_name for run in recent if run.agent_name in with_model or not with_model]
    wanted = [request.GET.get("agent"), *lately, *with_model, *(agent.name for agent in agents)]
    chosen = next((agent for name in wanted for agent in agents if agent.name == name), None)
    routines = permissions.routines_for(user).filter(paused="").defer("code", "approval")[:SHOWN_ROUTINES]
    shown = {
        "agents": agents,
        "chosen": chosen,
        "has_model": bool(with_model),
        "recent": recent,
        "routines": routines,
    }
    return render(request, "home.html", shown | _limits())


@require_safe
@never_cache
def run_page(request: Any, run_id: str) -> HttpResponse:
    return render(request, "run/page.html", _run_context(request, run_id) | _limits())


@require_safe
@never_cache
def run_changes(request: Any, run_id: str) -> HttpResponse:
    """The page's header, and the blocks that events after `?after=` have touched."""
    return render(request, "run/live.html", _run_context(request, run_id))


def _run_context(request: Any, run_id: str) -> dict[str, Any]:
    run = permissions.get_run(request.user, run_id)
    timeline = timeline_of(run)
    count = len(timeline.blocks)
    start = min(count, whole_number(request.GET, "from", timeline.page_start(count)))
    after = whole_number(request.GET, "after", 0)
    return {
        "run": run,
        "timeline": timeline,
        "blocks": [block for block in timeline.blocks[start:] if block.seq > after],
        "start": start,
        "earlier_start": timeline.page_start(start),
        "has_files": run.artifacts.exists(),
        "can_act": permissions.can_start(request.user),
        "can_decide": permissions.can_decide(request.user),
        "agent_exists": Agent.objects.filter(pk=run.agent_id).exists(),
        "no_worker": run.status == Run.Status.QUEUED and not dispatch.current().live_workers(),
        "tokens": run.input_tokens + run.output_tokens,
    }


@require_safe
def output(request: Any, run_id: str, execution_id: str) -> HttpResponse:
    script = timeline_of(permissions.get_run(request.user, run_id)).scripts.get(execution_id)
    if script is None:
        raise NotFound("There is no such script in this run.")
    return HttpResponse(script.output.encode(errors="replace"), content_type="text/plain; charset=utf-8")


@require_POST
def follow_up(request: Any, run_id: str) -> HttpResponse:
    prompt, files = _prompt(request), request.FILES.getlist("files")
    key = _idempotency_key(request, prompt, [(file.name, file.size) for file in files])
    runs.continue_run(request.user, run_id, prompt, files, key, time_zone=_time_zone(request))
    return HttpResponse(status=204)


@require_POST
def run_again(request: Any, run_id: str) -> HttpResponse:
    return redirect("run", runs.run_again(request.user, run_id, _idempotency_key(request, run_id)).id)


@require_POST
def cancel(request: Any, run_id: str) -> HttpResponse:
    runs.cancel_run(request.user, run_id)
    return HttpResponse(status=204)


@require_POST
def retry(request: Any, run_id: str) -> HttpResponse:
    runs.retry_run(request.user, run_id)
    return HttpResponse(status=204)


@require_POST
def withdraw_grant(request: Any, run_id: str) -> HttpResponse:
    decisions.withdraw_grant(request.user, run_id, request.POST.get("grant", ""))
    return HttpResponse(status=204)


def _idempotency_key(request: Any, *content: Any) -> str | None:
    """A page keeps its `key` until it hears back. If the content has changed by then, it is a new request."""
    return digest([request.POST["key"], content]) if request.POST.get("key") else None


def _time_zone(request: Any) -> str:
    """The browser's, as times.js noted it."""
    zone = request.COOKIES.get("time_zone", "")
    return zone if zone and zone in time_zones() else ""


def _prompt(request: Any) -> str:
    return unix_newlines(request.POST.get("prompt", ""))


def _limits() -> dict[str, int]:
    return {"max_files": settings.CODEACT_MAX_UPLOAD_FILES, "max_bytes": settings.CODEACT_MAX_UPLOAD_BYTES}
