from typing import Any

from asgiref.sync import async_to_sync
from django.contrib import admin, messages
from django.contrib.auth.models import Group
from django.http import HttpResponse

from codeact_app.configuration import SECTIONS
from codeact_app.models import Agent, Receiver
from codeact_app.notifications import courier
from codeact_app.notifications.notice import Undelivered
from dashboard.admin import fields
from dashboard.admin.fields import when
from dashboard.admin.forms import Part, TableForm
from dashboard.admin.pages import ConfigurationAdmin, badge
from dashboard.admin.panel import site

Kind = Receiver.Kind
_SECRETS = ("signing_secret", "webhook_url")


class ReceiverForm(TableForm):
    section = SECTIONS["receivers"]
    not_keys = _SECRETS
    layout = [
        Part("Where", "name kind to url signing_secret webhook_url"),
        Part(
            "When",
            "on_waiting on_expiring on_failed on_routine agents approvers",
            "A notification names the agent and links here. It holds no prompt, code or result.",
        ),
    ]

    name = fields.name_field("operators")
    kind = fields.choice("Kind", Kind.choices, required=True)
    to = when("kind", Kind.EMAIL, field=fields.text("To", "Email addresses, with commas between."))
    url = when(
        "kind",
        Kind.WEBHOOK,
        field=fields.text(
            "URL", "It gets a POST with a JSON body. If it holds a key, enter it as the secret URL instead."
        ),
    )
    signing_secret = when(
        "kind",
        Kind.WEBHOOK,
        field=fields.secret("Signing secret", "Any long random text that both sides know."),
    )
    webhook_url = when(
        "kind",
        *(Kind.WEBHOOK, Kind.SLACK, Kind.TEAMS),
        field=fields.secret("Secret URL", "A Slack incoming webhook, a Teams workflow, or a URL with a key."),
    )
    on_waiting = fields.flag("An approval waits")
    on_expiring = fields.flag("An approval is about to expire")
    on_failed = fields.flag("A run fails")
    on_routine = fields.flag("A routine's run completes")
    agents = fields.Checklist(
        "Only for these agents", "Tick none for all agents.", "There are no agents yet."
    )
    approvers = fields.Checklist(
        "Only for these approvers",
        "If you tick any, it hears only of requests that those groups must decide, and not of how runs end.",
        "There are no groups yet.",
    )

    def __init__(self, data: Any = None, row: Any = None) -> None:
        super().__init__(data, row)
        self.initial["to"] = ", ".join(self.saved.get("to", []))
        self.offer("agents", Agent.objects.values_list("name", "name"))
        self.offer("approvers", Group.objects.values_list("name", "name"))
        for name in _SECRETS:
            self.describe_secret(name)

    def secrets(self) -> dict[str, str]:
        return self.typed_secret("signing_secret") | self.typed_secret("webhook_url")


@admin.register(Receiver, site=site)
class ReceiverAdmin(ConfigurationAdmin):
    slug, title, noun, position = "notifications", "Notifications", "receiver", 55
    about = "Who is told when an approval waits or a run fails."
    form_class = ReceiverForm
    edit_template = "admin/receiver.html"
    list_display = ["name", "kind", "state"]

    def state(self, receiver: Receiver) -> str:
        return badge("Needs attention", "warning") if ReceiverForm.section.warnings(receiver) else "Ready"

    def submit(self, request: Any, form: Any) -> HttpResponse:
        response = super().submit(request, form)
        if "_test" in request.POST:
            receiver = Receiver.objects.get(name=form.cleaned_data["name"])
            try:
                async_to_sync(courier.send_test)(receiver)
            except Undelivered as error:
                messages.error(request, f"The test failed. {error}")
            else:
                messages.success(request, "The test notification was sent.")
        return response
