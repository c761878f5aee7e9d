from typing import Any

from django.contrib import admin
from django.db.models import Count

from codeact_app.configuration import SECTIONS
from codeact_app.models import Tool, Toolset
from dashboard.admin import fields
from dashboard.admin.forms import Part, TableForm
from dashboard.admin.pages import ConfigurationAdmin, listed
from dashboard.admin.panel import site


class ToolsetForm(TableForm):
    section = SECTIONS["toolsets"]
    layout = [Part("Toolset", "name description prefix")]

    name = fields.name_field("shop")
    description = fields.text("Description")
    prefix = fields.text("Prefix for imported names", "An update from a file finds the tools by it.")  # type: ignore[assignment]


@admin.register(Toolset, site=site)
class ToolsetAdmin(ConfigurationAdmin):
    slug, title, noun, position = "toolsets", "Toolsets", "toolset", 32
    about = "Tools that are given to agents, updated and deleted together. An import from OpenAPI makes one."
    form_class = ToolsetForm
    edit_template = "admin/toolset.html"
    agent_field = "toolsets"
    list_display = ["name", "tool_count", "used_by"]

    def get_queryset(self, request: Any) -> Any:
        return super().get_queryset(request).annotate(size=Count("tools")).prefetch_related("agents")

    @admin.display(description="Tools")
    def tool_count(self, toolset: Any) -> int:
        return toolset.size

    def used_by(self, toolset: Any) -> str:
        return listed(toolset.agents)

    def details(self, row: Any) -> dict[str, Any]:
        return super().details(row) | {"tools": row.tools.only("name", "read_only", "toolset")}

    def affected(self, row: Any) -> list[str]:
        others = [one for one in self.form_class.section.dependents(row) if not isinstance(one, Tool)]
        count = row.tools.count()
        tools = (
            [f"its {count:,} {'tools, which are' if count > 1 else 'tool, which is'} deleted too"]
            if count
            else []
        )
        return tools + [f"the {one._meta.verbose_name} {one}" for one in others]
