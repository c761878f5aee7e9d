import json
from typing import Any

from asgiref.sync import async_to_sync
from django.contrib import admin, messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from codeact_app import tools
from codeact_app.actions import audit, configuration, trials
from codeact_app.actions.importing import import_operations
from codeact_app.configuration import Entry
from codeact_app.configuration.tools import database_fault
from codeact_app.errors import Conflict, NotFound, SetupError
from codeact_app.models import ApprovalMode, Tool, Toolset
from codeact_app.models.fields import storable
from codeact_app.monty.errors import ToolError
from codeact_app.monty.prompt.descriptions import describe_tool
from dashboard.admin.pages import ConfigurationAdmin, badge, listed
from dashboard.admin.panel import site
from dashboard.admin.tools import importing
from dashboard.admin.tools.forms import FORMS, ToolForm
from dashboard.admin.tools.trial import TrialForm
from dashboard.web.forms import posted
from dashboard.web.submissions import outcome

MAX_RESULT_CHARS = 20_000


@admin.register(Tool, site=site)
class ToolAdmin(ConfigurationAdmin):
    slug, title, noun, position = "tools", "Tools", "tool", 30
    about = "Functions that scripts can call. They run on the server, and hold the credentials."
    form_class = ToolForm
    edit_template = "admin/tool.html"
    agent_field = "tools"
    list_display = ["name", "kind", "effect", "approval", "used_by"]

    def get_urls(self) -> list[Any]:
        return [
            *super().get_urls(),
            self.route("import/", self.import_openapi, "import"),
            self.route("<int:pk>/try/", self.try_it, "try"),
            self.route("<int:pk>/review/", self.review, "review"),
        ]

    def get_queryset(self, request: Any) -> Any:
        return super().get_queryset(request).prefetch_related("agents")

    def row(self, pk: int) -> Any:
        """With its credential, which a trial or a review reads outside this thread."""
        return get_object_or_404(Tool.objects.select_related("credential"), pk=pk)

    def effect(self, tool: Tool) -> str:
        return badge("Read-only") if tool.read_only else badge("May change things", "warn")

    def approval(self, tool: Tool) -> str:
        return "At each call" if tool.approval_mode == ApprovalMode.ALWAYS else "With the script"

    def used_by(self, tool: Any) -> str:
        return listed(tool.agents)

    def edit(self, request: Any, pk: int | None = None) -> HttpResponse:
        if pk is None and request.GET.get("kind") not in FORMS:
            kinds = [(kind, Tool.Kind(kind).label, form.about) for kind, form in FORMS.items()]
            return self.show(request, "admin/tool_kinds.html", "Add tool", kinds=kinds)
        return super().edit(request, pk)

    def form_for(self, request: Any, row: Any) -> Any:
        return FORMS[row.kind if row else request.GET["kind"]](posted(request), row=row)

    def submit(self, request: Any, form: Any) -> HttpResponse:
        response = super().submit(request, form)
        if "_test" in request.POST and form.kind == Tool.Kind.SQL:
            if fault := database_fault(Tool.objects.get(name=form.cleaned_data["name"])):
                messages.error(request, f"The test failed. {fault}")
            else:
                messages.success(request, "The test passed.")
        return response

    def details(self, row: Tool) -> dict[str, Any]:
        try:
            functions = tools.build(row)
        except SetupError as error:
            return {"warnings": [str(error)]}
        views = [(describe_tool(one, "compact"), describe_tool(one, "json")) for one in functions]
        return super().details(row) | {"descriptions": views}

    def try_it(self, request: Any, pk: int) -> HttpResponse:
        row = self.row(pk)
        try:
            functions = {function.name: function for function in tools.build(row)}
        except SetupError as error:
            raise Conflict(str(error)) from None
        name = request.GET.get("function") or next(iter(functions), "")
        if name not in functions:
            raise NotFound(f"{row} has no such function enabled.")
        form = TrialForm(functions[name], posted(request))
        context: dict[str, Any] = {
            "row": row,
            "form": form,
            "function": name,
            "about": functions[name].description,
            "names": list(functions),
        }
        if not form.is_valid():
            return self.show(request, "admin/tool_try.html", f"Try {name}", **context)
        try:
            value = trials.try_tool(request.user, row, name, form.arguments())
            text = storable(json.dumps(value, indent=2, ensure_ascii=False))
            context |= {"result": text[:MAX_RESULT_CHARS], "cut": len(text) > MAX_RESULT_CHARS}
        except (ToolError, SetupError) as error:
            context["failure"] = storable(str(error))
        return outcome(self.show(request, "admin/tool_try.html", f"Try {name}", **context))

    def review(self, request: Any, pk: int) -> HttpResponse:
        row = self.row(pk)
        if row.kind != Tool.Kind.MCP:
            raise NotFound("Only an MCP server has tools to review.")
        title = f"Review the tools of {row}"
        try:
            offers = async_to_sync(tools.mcp.discover)(row)
        except SetupError as error:
            return self.show(request, "admin/tool_review.html", title, row=row, failure=str(error))
        if request.method != "POST":
            seen = row.updated_at.isoformat()
            return self.show(request, "admin/tool_review.html", title, row=row, offers=offers, seen=seen)
        ticked = request.POST.getlist("tool")
        enabled = tools.mcp.enable(row, offers, ticked).get("tools", [])
        section = ToolForm.section
        with audit.administering(request.user):
            if self.row(pk).updated_at.isoformat() != request.POST.get("seen", row.updated_at.isoformat()):
                messages.error(request, "Not saved: someone changed this meanwhile. Review it again.")
                return redirect(self.url("review", pk))
            table = section.dump(row) | {"tools": enabled}
            configuration.save(request.user, Entry(section, row.name, table, pk=pk))
        if len(enabled) < len(set(ticked)):
            messages.warning(
                request, "A tool changed while you were reading, and stays off. Review it again."
            )
            return redirect(self.url("review", pk))
        messages.success(request, f"Enabled tools: {len(enabled)}.")
        return redirect(self.url("change", pk))

    def import_openapi(self, request: Any) -> HttpResponse:
        title = "Import from OpenAPI"
        if "operations" in request.POST:
            choice = importing.OperationsForm(request.POST["operations"], request.POST)
            if choice.is_valid():
                with choice.showing_refusals():
                    chosen = choice.chosen()
                    messages.success(request, _imported(*import_operations(request.user, chosen)))
                    toolset = Toolset.objects.get(name=chosen.toolset)
                    return redirect("admin:codeact_app_toolset_change", toolset.pk)
            return self.show(request, "admin/tool_operations.html", title, form=choice)
        form = importing.FileForm(posted(request), request.FILES or None, initial=request.GET.dict())
        if form.is_valid():
            with form.showing_refusals():
                return self.show(request, "admin/tool_operations.html", title, form=form.next_form())
        return self.show(request, "admin/tool_import.html", title, form=form)


def _imported(names: list[str], changed: int, deleted: int) -> str:
    new = ", ".join(names) if len(names) <= 5 else f"{len(names):,} tools"
    parts = [
        new and f"Imported {new}.",
        changed and f"Changed: {changed:,}.",
        deleted and f"Deleted: {deleted:,}.",
    ]
    return " ".join(part for part in parts if isinstance(part, str) and part) or "Nothing was changed."
