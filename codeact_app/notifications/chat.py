"""Slack and Teams, through Apprise."""

import re
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from codeact_app.models import Receiver
from codeact_app.notifications.notice import Notice, Undelivered

# Apprise's own URLs can name any host, and templates in any file. Only these parts of a URL reach it.
_SLACK = re.compile(r"https://hooks\.slack(?P<gov>-gov)?\.com/services/(\w+)/(\w+)/(\w+)/?", re.ASCII)
_TEAMS = re.compile(
    r"https://(?P<host>[\w.-]+\.(?:logic\.azure\.(?:com|us)|api\.powerplatform\.com))(?::443)?"
    r"(?P<direct>/powerautomate/automations/direct(?:/cu/(?P<route>\d+))?)?"
    r"/workflows/(?P<workflow>[\w-]+)/triggers/manual/paths/invoke/?\?(?:\S*&)?sig=(?P<signature>[\w-]+)(?:&\S*)?",
    re.ASCII,
)


def parse(kind: str, url: str) -> dict[str, Any]:
    """The arguments of Apprise's plug-in. The error does not repeat the URL, which is a secret."""
    if kind == Receiver.Kind.SLACK:
        if not (found := _SLACK.fullmatch(url)):
            raise Undelivered(
                "Paste the URL of a Slack incoming webhook: https://hooks.slack.com/services/..."
            )
        tokens = dict(zip(("token_a", "token_b", "token_c"), found.groups()[1:], strict=True))
        return {**tokens, "mode": "gov-hook" if found["gov"] else "hook", "include_footer": False}
    if not (found := _TEAMS.fullmatch(url)):
        raise Undelivered(
            'Paste the whole URL of a Teams workflow that starts "when a webhook request is received".'
        )
    return {
        **{name: found[name] for name in ("host", "workflow", "signature")},
        "power_automate": bool(found["direct"]),
        "routing_id": found["route"],
        "version": dict(parse_qsl(urlsplit(url).query)).get("api-version"),
    }


def send(kind: str, url: str, notice: Notice) -> None:
    from apprise.plugins.slack import NotifySlack
    from apprise.plugins.workflows import NotifyWorkflows

    if kind == Receiver.Kind.SLACK:
        plugin: Any = NotifySlack
        link = f"<{notice.url}|Open it>"
    else:
        plugin, link = NotifyWorkflows, f"[Open it]({notice.url})"
    # Of what people type, only the agent's name is here: letters, digits, hyphens and underscores.
    if not plugin(**parse(kind, url), include_image=False, redirect=False).send(
        f"{notice.detail} {link}", title=notice.headline
    ):
        raise Undelivered(f"{Receiver.Kind(kind).label} did not take it. The server's log has its answer.")
