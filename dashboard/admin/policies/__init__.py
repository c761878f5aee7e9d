from typing import Any

from django.contrib import admin
from django.http import HttpResponse

from codeact_app.configuration.tools import function_names
from codeact_app.models import Policy, Tool
from codeact_app.models.fields import storable
from dashboard.admin.pages import ReviewedAdmin
from dashboard.admin.panel import site
from dashboard.admin.policies import past
from dashboard.admin.policies.form import PolicyForm
from dashboard.rendering.clauses import unbounded_below
from dashboard.rendering.policies import of_policy
from dashboard.web.forms import posted


@admin.register(Policy, site=site)
class PolicyAdmin(ReviewedAdmin):
    slug, title, noun, position = "policies", "Call policies", "policy", 52
    about = "Which calls of a tool are made unasked, wait for a person or are refused, by their arguments."
    deletion_note = "Its calls are then decided by the other policies or by the tool, which may allow more."
    form_class = PolicyForm
    edit_template = "admin/policy.html"
    list_display = ["name", "for_agent", "what_it_does"]
    list_select_related = ["tool", "agent", "approvers"]
    search_fields = ["name", "tool__name", "agent__name"]

    @admin.display(description="Agent")
    def for_agent(self, policy: Policy) -> str:
        return str(policy.agent or "All")

    def what_it_does(self, policy: Policy) -> str:
        return of_policy(policy)

    def edit(self, request: Any, pk: int | None = None) -> HttpResponse:
        if pk is None and not _chosen_tool(request):
            tools = [
                (tool, function_names(tool) if tool.kind == Tool.Kind.MCP else [])
                for tool in Tool.objects.order_by("read_only", "name")
            ]
            return self.show(request, "admin/policy_tools.html", "Add policy", tools=tools)
        return super().edit(request, pk)

    def form_for(self, request: Any, row: Any) -> Any:
        return PolicyForm(posted(request), row, _chosen_tool(request), request.GET.get("function", ""))

    def review(self, row: Policy, table: Any) -> dict[str, Any]:
        others = row.tool.policies.exclude(pk=row.pk)
        negative = unbounded_below(row.when) if row.then == Policy.Then.ALLOW else []
        return past.review(row) | {
            "sentence": of_policy(row),
            "others": list(others),
            "negative": negative,
        }


def _chosen_tool(request: Any) -> Tool | None:
    return Tool.objects.filter(name=storable(request.GET.get("tool", ""))).first()
