"""Who approved what, beside what really happened."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from codeact_app.access import permissions
from codeact_app.models import Effect
from codeact_app.runs.receipts import run_receipt
from dashboard.timeline.outcomes import with_effects
from dashboard.views.parameters import whole_number

PAGE_SIZE = 200


@require_safe
def receipt_page(request: Any, run_id: str) -> HttpResponse:
    """One script at a time: `?script=` names it, and `?page=` goes through its calls and files."""
    run = permissions.get_run(request.user, run_id)
    scripts = run_receipt(run)["executions"]
    wanted = whole_number(request.GET, "script", len(scripts))
    script = next((each for each in scripts if each["number"] == wanted), None)
    context: dict[str, Any] = {"run": run, "scripts": scripts, "script": script}
    if script:
        lists = {name: script[name] for name in ("approvals", "calls", "trial_calls", "files")}
        page = Paginator(max(lists.values(), key=len), PAGE_SIZE).get_page(request.GET.get("page"))
        shown = slice((page.number - 1) * PAGE_SIZE, page.number * PAGE_SIZE)
        context |= {name: rows[shown] for name, rows in lists.items()}
        context["calls"] = with_effects(script["id"], context["calls"])
        effects = Effect.objects.filter(execution_id=script["id"]).order_by("tool", "outcome")
        context["outcomes"] = effects.values("tool", "outcome").annotate(count=Count("id"))
        context |= {"page": page, "anchor": f"script-{wanted}"}
    return render(request, "run/receipt.html", context)


@require_safe
def receipt_json(request: Any, run_id: str) -> HttpResponse:
    run = permissions.get_run(request.user, run_id)
    headers = {"Content-Disposition": f'attachment; filename="receipt-{run.id}.json"'}
    return JsonResponse(run_receipt(run), headers=headers)
