from dataclasses import dataclass
from typing import Any

from django import template
from django.urls import reverse

from codeact_app.access import permissions
from codeact_app.approvals import inbox

register = template.Library()


@dataclass
class Section:
    label: str
    url: str
    current: bool
    count: int | None = None
    seldom: bool = False  # A phone has room for it only under "More".


@register.simple_tag
def sections(request: Any) -> list[Section]:
    """The links of the top bar that this person can use."""
    user, here = request.user, request.path
    pending = inbox.count_for(user)
    links = [
        Section("Inbox", "/inbox/", here.startswith(("/inbox/", "/approvals/")), pending),
        Section("Runs", "/runs/", here.startswith(("/runs/", "/artifacts/"))),
        Section("Routines", "/routines/", here.startswith("/routines/")),
        Section("Effects", "/effects/", here.startswith("/effects/"), seldom=True),
        Section("Overview", "/overview/", here.startswith("/overview/"), seldom=True),
    ]
    if permissions.can_start(user):
        links.insert(0, Section("New run", "/", here == "/"))
    if user.is_staff:
        admin = reverse("admin:index")
        links.append(Section("Admin", admin, here.startswith(admin), seldom=True))
    return links
