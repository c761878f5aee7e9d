import json
from typing import Any

from django.contrib import admin
from django.http import HttpResponse
from django.views.decorators.http import require_safe

from codeact_app.models import AuditEntry
from dashboard.admin.pages import ListAdmin
from dashboard.admin.panel import site
from dashboard.templatetags.display import when


@admin.register(AuditEntry, site=site)
class AuditAdmin(ListAdmin):
    slug, title, noun, position = "audit", "Audit log", "entry", 100
    about = "Sign-ins, and every change made here or by a command. Nobody can edit it."
    list_display = ["time", "who", "what", "changes"]
    search_fields = ["actor", "kind", "name", "action", "before", "after"]

    def get_urls(self) -> list[Any]:
        return [*super().get_urls(), self.route("<int:pk>/", require_safe(self.entry), "change")]

    def get_search_results(self, request: Any, queryset: Any, search_term: str) -> tuple[Any, bool]:
        """Values are stored as ASCII JSON, in which "ü" is spelt "\\u00fc"."""
        escaped = "".join(one if one.isascii() else json.dumps(one)[1:-1] for one in search_term)
        plain, _ = super().get_search_results(request, queryset, search_term)
        return plain | super().get_search_results(request, queryset, escaped)[0], False

    def time(self, entry: AuditEntry) -> str:
        return when(entry.at)

    def who(self, entry: AuditEntry) -> str:
        return entry.actor

    def what(self, entry: AuditEntry) -> str:
        return f"{entry.kind[0].upper()}{entry.kind[1:]} {entry.name}: {entry.action}"

    def changes(self, entry: AuditEntry) -> str:
        return ", ".join(key for key, _, _ in _differences(entry)) if entry.before and entry.after else ""

    def entry(self, request: Any, pk: int) -> HttpResponse:
        entry = self.row(pk)
        return self.show(
            request, "admin/audit.html", self.what(entry), row=entry, changes=_differences(entry)
        )


def _differences(entry: Any) -> list[tuple[str, str | None, str | None]]:
    before, after = entry.before or {}, entry.after or {}
    changed = [key for key in before | after if before.get(key) != after.get(key)]
    return [(key, _text(before.get(key)), _text(after.get(key))) for key in changed]


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
