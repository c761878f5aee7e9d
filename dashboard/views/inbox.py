"""The approvals that wait, oldest first, with one of them open beside the list."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from codeact_app.access import permissions
from codeact_app.approvals.inbox import left_to_others, pending_for
from codeact_app.models.fields import storable
from dashboard.timeline.effects import changes_things
from dashboard.views.approvals import detail

PAGE_SIZE = 50
FILTERS = {"agent": "run__agent_name", "person": "run__requester_name", "kind": "kind"}
KINDS = {"code": "Scripts", "plan": "Plans", "call": "Tool calls", "file": "File access"}


@require_safe
@never_cache
def inbox(request: Any) -> HttpResponse:
    """With `?part`, only the list."""
    user = request.user
    pending = pending_for(user)
    chosen = {name: storable(request.GET[name]) for name in FILTERS if request.GET.get(name)}
    matching = pending.filter(**{FILTERS[name]: value for name, value in chosen.items()})
    rows = matching.select_related("run").defer("run__answer").order_by("id")
    page = Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))
    context: dict[str, Any] = {
        "page": page,
        "rows": [(row, changes_things(row)) for row in page],
        "chosen": chosen,
        "others": left_to_others(user),
    }
    if "part" in request.GET:
        return render(request, "inbox/list.html", context)

    askers = set(pending.values_list("run__agent_name", "run__requester_name").distinct())
    for column, name in enumerate(("agent", "person")):
        context[f"{name}_names"] = sorted({asker[column] for asker in askers} | {chosen.get(name, "")} - {""})
    wanted = request.GET.get("open")
    first = next((row for row in page if row.pk not in context["others"]), None)
    if opened := permissions.get_approval(user, wanted) if wanted else first:
        context |= detail(user, opened)
    return render(request, "inbox/page.html", context | {"kinds": KINDS, "reading": bool(wanted)})
