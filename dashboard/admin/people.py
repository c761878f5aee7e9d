from copy import copy
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.auth.models import Group
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from codeact_app.actions import people
from codeact_app.configuration import SECTIONS, values
from codeact_app.models import Role, User
from dashboard.admin import fields
from dashboard.admin.agents import name_choices
from dashboard.admin.forms import PanelForm, Part, TableForm
from dashboard.admin.pages import ConfigurationAdmin, EditableAdmin, badge, listed
from dashboard.admin.panel import site
from dashboard.templatetags.display import ago
from dashboard.web.submissions import outcome


class PersonForm(PanelForm):
    layout = [Part("Person", "username email"), Part("Access", "role groups is_active")]

    username = fields.text("Username", required=True)
    email = forms.EmailField(label="Email (optional)", required=False)
    role = fields.choice("Role", [*Role.choices, ("", "No role: sees nothing")], widget=forms.RadioSelect)
    groups = fields.Checklist("Groups", empty="There are no groups yet. Add one under Groups.")
    is_active = fields.flag("Active", "Untick to end their sessions, API tokens and votes for good.")

    def __init__(self, data: Any = None, row: Any = None) -> None:
        super().__init__(data, row)
        self.offer("groups", name_choices(Group))
        if row:
            self.initial = {name: getattr(row, name) for name in ("username", "email", "role", "is_active")}
            self.initial["groups"] = values.names_of(row.groups)
        else:
            self.initial = {"role": Role.REQUESTER}
            del self.fields["is_active"]


@admin.register(User, site=site)
class PersonAdmin(EditableAdmin):
    slug, title, noun, position = "people", "People", "person", 70
    about = "Who can sign in, and what each may do."
    deletion_note = "Their API tokens stop working. Their runs and decisions stay, under their name."
    form_class = PersonForm
    edit_template = "admin/person.html"
    list_display = ["username", "access", "in_groups", "signs_in_with", "last_sign_in"]
    search_fields = ["username", "email"]

    def get_urls(self) -> list[Any]:
        return [*super().get_urls(), self.route("<int:pk>/link/", require_POST(self.link), "link")]

    def get_queryset(self, request: Any) -> Any:
        return super().get_queryset(request).prefetch_related("groups", "socialaccount_set")

    @admin.display(description="Role")
    def access(self, person: User) -> str:
        if not person.is_active:
            return badge("Not active")
        return person.role.capitalize() or badge("No role", "warn")

    @admin.display(description="Groups")
    def in_groups(self, person: User) -> str:
        return listed(person.groups)

    def signs_in_with(self, person: Any) -> str:
        ways = {"Password": person.has_usable_password(), "Single sign-on": person.socialaccount_set.all()}
        return ", ".join(way for way, has in ways.items() if has) or badge("No password yet")

    @admin.display(description="Last sign-in")
    def last_sign_in(self, person: User) -> str:
        return ago(person.last_login) if person.last_login else "Never"

    def submit(self, request: Any, form: Any) -> HttpResponse:
        person, data = copy(form.row) or User(), dict(form.cleaned_data)
        del data["seen"]
        groups = values.named("groups", Group, data.pop("groups"))
        for name, value in data.items():
            setattr(person, name, value)
        with self.saving(request, form):
            people.save_person(request.user, person, groups)
        if form.row is None:
            return self.link(request, person.pk)
        messages.success(request, f"{person} is saved.")
        if person.link_nonce and person.email != form.row.email:
            messages.info(
                request, "Their password link is unchanged. If it went to someone else, make a new one."
            )
        return redirect(
            "/" if person == request.user and not person.is_staff else self.url("change", person.pk)
        )

    def link(self, request: Any, pk: int) -> HttpResponse:
        person = self.row(pk)
        path = people.password_link(request.user, person)
        link = (
            settings.CODEACT_PUBLIC_URL + path
            if settings.CODEACT_PUBLIC_URL
            else request.build_absolute_uri(path)
        )
        title = f"Password link for {person}"
        return outcome(self.show(request, "admin/password_link.html", title, row=person, link=link))

    def remove(self, request: Any, row: User, dry_run: bool) -> None:
        with transaction.atomic():
            people.delete_person(request.user, copy(row))
            transaction.set_rollback(dry_run)


class GroupForm(TableForm):
    section = SECTIONS["groups"]
    not_keys = ("members",)
    layout = [Part("Group", "name members monthly_budget")]

    name = fields.text("Name", required=True)
    members = fields.Checklist("Members")
    monthly_budget = fields.Number(
        "Monthly budget",
        "For the runs that its members start, at the connections' prices. Empty for no limit.",
    )

    def __init__(self, data: Any = None, row: Any = None) -> None:
        super().__init__(data, row)
        self.offer("members", User.objects.values_list("pk", "username"))
        self.initial["members"] = sorted(row.members.values_list("pk", flat=True)) if row else []


@admin.register(Group, site=site)
class GroupAdmin(ConfigurationAdmin):
    slug, title, noun, position = "groups", "Groups", "group", 80
    about = "Limit an agent and its runs to some people, or name who approves under a policy."
    form_class = GroupForm
    list_display = ["name", "its_members", "its_agents"]

    def get_queryset(self, request: Any) -> Any:
        return super().get_queryset(request).prefetch_related("members", "agents")

    @admin.display(description="Members")
    def its_members(self, group: Any) -> str:
        return listed(group.members)

    @admin.display(description="Agents")
    def its_agents(self, group: Any) -> str:
        return listed(group.agents)

    def submit(self, request: Any, form: Any) -> HttpResponse:
        with self.saving(request, form):
            group = people.save_group(request.user, form.entry(), map(int, form.cleaned_data["members"]))
        messages.success(request, f"{group} is saved.")
        return redirect(self.url("change", group.pk))

    def remove(self, request: Any, row: Group, dry_run: bool) -> None:
        people.delete_group(request.user, row, dry_run)
