import re
from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from codeact_app.configuration import secrets, urls, values
from codeact_app.configuration.section import Section, Table
from codeact_app.models import Agent, Receiver
from codeact_app.notifications import chat, courier, mail
from codeact_app.notifications.notice import Undelivered


class Receivers(Section):
    key = "receivers"
    model = Receiver
    columns = ("kind", "url", "on_waiting", "on_expiring", "on_failed", "on_routine")
    other_keys = ("to", "agents", "approvers")

    def dump_others(self, row: Receiver) -> Table:
        return {
            "to": row.to,
            "agents": values.names_of(Agent.objects.filter(pk__in=row.agent_ids)),
            "approvers": values.names_of(Group.objects.filter(pk__in=row.approver_ids)),
        }

    def load_others(self, row: Receiver, table: Table) -> None:
        row.to = _addresses(table.get("to", []))
        agents = values.named("agents", Agent, table.get("agents", []))
        row.agent_ids = sorted(agent.pk for agent in agents)
        groups = values.named("approvers", Group, table.get("approvers", []))
        row.approver_ids = sorted(group.pk for group in groups)
        if row.kind == Receiver.Kind.EMAIL and not row.to:
            values.refuse("to", "It is required.")
        for key, kind in (("to", Receiver.Kind.EMAIL), ("url", Receiver.Kind.WEBHOOK)):
            if row.kind != kind and getattr(row, key):
                # Not under its own key, where the error would repeat a chat's secret URL.
                values.refuse(
                    "__all__", f"Only the kind {kind} has `{key}`. A chat's URL is the secret webhook_url."
                )
        if row.url:
            _check_url("url", row.url)
        if fault := _key_in(row.url):
            values.refuse("url", fault)

    def link(self, row: Receiver, table: Table) -> None:
        """The first point at which the row has its new secrets."""
        url, key = secrets.stored(row).get("webhook_url"), secrets.fault_key("webhook_url")
        if url and row.kind == Receiver.Kind.WEBHOOK:
            _check_url(key, url)
        elif url:
            try:
                chat.parse(row.kind, url)
            except Undelivered as error:
                values.refuse(key, str(error))

    def secret_names(self, row: Receiver) -> list[str]:
        return courier.secret_names(row)

    def destination(self, row: Receiver) -> str:
        return row.kind  # A signing secret is never sent, so it may follow a webhook to a new URL.

    def warnings(self, row: Any) -> list[str]:
        found = [f"The secret {name} is not set, so nothing is sent." for name in secrets.missing(self, row)]
        if fault := _key_in(row.url):  # Saved by an earlier version.
            found.append(fault)
        if row.kind == Receiver.Kind.EMAIL and not settings.CODEACT_SMTP:
            found.append(mail.NO_SERVER)
        if row.agent_ids and not Agent.objects.filter(pk__in=row.agent_ids).exists():
            found.append("Its agents were deleted. Saved without any, it would be told about all.")
        if row.approver_ids and not Group.objects.filter(pk__in=row.approver_ids).exists():
            found.append("Its groups were deleted. Saved without any, it would be told about all requests.")
        latest = row.deliveries.filter(tried_at__gte=row.updated_at).order_by("-tried_at").first()
        return found or ([f"The last notification failed. {latest.error}"] if latest and latest.error else [])


def _check_url(key: str, url: str) -> None:
    from codeact_app.tools.origins import origin_of  # Slow to import.

    try:
        origin_of(url)
    except ValueError as error:
        values.refuse(key, str(error))


def _key_in(url: str) -> str | None:
    name = urls.secret_parameter(url)
    return name and (
        f"The value of {name} looks like a secret, and this URL is stored in clear. "
        "Leave it empty, and give the whole URL as the secret webhook_url."
    )


def _addresses(given: object) -> list[str]:
    """From a list, or from text with commas, semicolons or line breaks between them."""
    text = given if isinstance(given, str) else ",".join(values.texts("to", given))
    addresses = list(dict.fromkeys(filter(None, map(str.strip, re.split(r"[,;\n]", text)))))
    for address in addresses:
        try:
            validate_email(address)
        except ValidationError:
            values.refuse("to", f"{address!r} is not a plain email address, such as team@example.com.")
    return addresses
