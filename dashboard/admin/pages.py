"""What the panel's pages share: a list, and for most, a form and a way to delete."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib import admin, messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.utils.crypto import salted_hmac
from django.utils.html import format_html

from codeact_app.actions import audit, configuration
from codeact_app.errors import Conflict, Invalid
from codeact_app.models import Agent
from dashboard.web.forms import posted


def badge(text: str, tone: str = "") -> str:
    return format_html('<span class="badge {}">{}</span>', tone, text)


def listed(rows: Any) -> str:
    return ", ".join(str(row) for row in rows.all())


class ListAdmin(admin.ModelAdmin):
    slug: str  # In the URL.
    title: str
    noun: str
    about: str
    position: int  # In the menu.
    can_add = False

    change_list_template = "admin/list.html"
    actions = None
    list_per_page = 50
    list_max_show_all = 0
    show_full_result_count = False
    sortable_by = ()
    empty_value_display = "–"

    def get_urls(self) -> list[Any]:
        return [self.route("", self.changelist_view, "changelist")]

    def route(self, pattern: str, view: Any, name: str) -> Any:
        full_name = f"{self.opts.app_label}_{self.opts.model_name}_{name}"
        return path(pattern, self.admin_site.admin_view(view), name=full_name)

    def url(self, name: str = "changelist", *args: Any) -> str:
        return reverse(f"admin:{self.opts.app_label}_{self.opts.model_name}_{name}", args=args)

    def count(self) -> int:
        return self.model.objects.count()

    def row(self, pk: int) -> Any:
        return get_object_or_404(self.model, pk=pk)

    def changelist_view(self, request: Any, extra_context: Any = None) -> HttpResponse:
        if any("\x00" in value for value in request.GET.values()):
            raise Invalid("A search cannot hold the NUL character.")
        return super().changelist_view(request, {"page": self, "title": self.title})

    def lookup_allowed(self, lookup: str, value: Any, request: Any = None) -> bool:
        """Django would filter by any column named in the URL, and so spell out a password hash."""
        return False

    def show(
        self, request: Any, template: str, title: str, status: int = 200, **context: Any
    ) -> HttpResponse:
        context = {**self.admin_site.each_context(request), "page": self, "title": title, **context}
        return render(request, template, context, status=status)


class EditableAdmin(ListAdmin):
    can_add = True
    form_class: Any
    edit_template = "admin/form.html"
    deletion_note = "Runs, approvals and files stay as they are."

    def get_urls(self) -> list[Any]:
        return [
            *super().get_urls(),
            self.route("add/", self.edit, "add"),
            self.route("<int:pk>/", self.edit, "change"),
            self.route("<int:pk>/delete/", self.confirm_deletion, "delete"),
        ]

    def edit(self, request: Any, pk: int | None = None) -> HttpResponse:
        row = None if pk is None else self.row(pk)
        form = self.form_for(request, row)
        if form.is_valid():
            with form.showing_refusals():
                return self.submit(request, form)
        return self.show_form(request, form)

    @contextmanager
    def saving(self, request: Any, form: Any) -> Iterator[None]:
        """Holds the admins' lock from the look at the stored row to the change, so none comes between."""
        with audit.administering(request.user):
            if form.row:
                form.refuse_if_changed(type(form)(row=self.row(form.row.pk)))
            yield

    def form_for(self, request: Any, row: Any) -> Any:
        return self.form_class(posted(request), row=row)

    def show_form(self, request: Any, form: Any, **context: Any) -> HttpResponse:
        row = form.row
        title = str(row) if row else f"Add {self.noun}"
        context = (self.details(row) if row else {}) | context
        return self.show(request, self.edit_template, title, form=form, row=row, **context)

    def details(self, row: Any) -> dict[str, Any]:
        """More for the page of a saved row."""
        return {}

    def confirm_deletion(self, request: Any, pk: int) -> HttpResponse:
        row, confirmed, obstacle = self.row(pk), request.method == "POST", ""
        name = str(row)
        try:
            self.remove(request, row, dry_run=not confirmed)
        except Conflict as refusal:
            obstacle = str(refusal)
        if confirmed and not obstacle:
            messages.success(request, f"{name} is deleted.")
            return redirect(self.url())
        context = {"row": row, "obstacle": obstacle, "affected": self.affected(row)}
        return self.show(
            request, "admin/delete.html", f"Delete {name}?", 409 if confirmed else 200, **context
        )

    def affected(self, row: Any) -> list[str]:
        return []

    def submit(self, request: Any, form: Any) -> HttpResponse:
        raise NotImplementedError

    def remove(self, request: Any, row: Any, dry_run: bool) -> None:
        raise NotImplementedError


class ConfigurationAdmin(EditableAdmin):
    """For a model with a `Section`. Its form is a `TableForm`."""

    search_fields = ["name"]
    ordering = ["name"]
    agent_field = ""  # If it does nothing until an agent is given it: the field of the agent's form.

    def submit(self, request: Any, form: Any) -> HttpResponse:
        with self.saving(request, form):
            saved = configuration.save(request.user, form.entry())
        unchanged = saved.action == "unchanged"
        messages.success(request, "Nothing was changed." if unchanged else f"{saved.row} is saved.")
        return redirect(self.url("change", saved.row.pk))

    def details(self, row: Any) -> dict[str, Any]:
        return {"warnings": self.form_class.section.warnings(row)}

    def all_agents(self) -> Any:
        return Agent.objects.all()

    def remove(self, request: Any, row: Any, dry_run: bool) -> None:
        configuration.delete(request.user, row, dry_run)

    def affected(self, row: Any) -> list[str]:
        return [f"the {one._meta.verbose_name} {one}" for one in self.form_class.section.dependents(row)]


class ReviewedAdmin(ConfigurationAdmin):
    """For what decides in place of a person. It saves only the very entry whose review has been shown."""

    def submit(self, request: Any, form: Any) -> HttpResponse:
        entry = form.entry()
        reviewed = salted_hmac("review", repr(entry.table)).hexdigest()
        if request.POST.get("reviewed") == reviewed:
            return super().submit(request, form)
        trial = configuration.save(request.user, entry, dry_run=True)
        review = self.review(trial.row, entry.table)
        return self.show_form(request, form, reviewed=reviewed, warnings=trial.warnings, **review)

    def review(self, row: Any, table: Any) -> dict[str, Any]:
        """What the row would have done in the past. It is not saved, so its relations are in the table."""
        raise NotImplementedError
