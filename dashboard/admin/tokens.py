from typing import Any

from django.contrib import admin, messages
from django.http import HttpResponse
from django.shortcuts import redirect

from codeact_app.actions import people
from codeact_app.models import ApiToken
from dashboard.admin.pages import ListAdmin, badge
from dashboard.admin.panel import site
from dashboard.templatetags.display import ago, when


@admin.register(ApiToken, site=site)
class TokenAdmin(ListAdmin):
    slug, title, noun, position = "tokens", "API tokens", "token", 90
    about = "People make their own on their account page. Any of them can be revoked here."
    change_list_template = "admin/tokens.html"
    list_display = ["token", "person", "label", "works_for", "made", "expires", "state"]
    list_select_related = ["user"]
    search_fields = ["user__username", "label", "hint"]
    ordering = ["-id"]

    def get_urls(self) -> list[Any]:
        return [*super().get_urls(), self.route("<int:pk>/", self.revoke, "change")]

    def token(self, token: ApiToken) -> str:
        return f"{token.hint}…"

    def person(self, token: ApiToken) -> str:
        return token.user.username

    def works_for(self, token: ApiToken) -> str:
        return token.scope.upper()

    def made(self, token: ApiToken) -> str:
        return ago(token.created_at)

    def expires(self, token: ApiToken) -> str:
        return when(token.expires_at) if token.expires_at else "Never"

    def state(self, token: ApiToken) -> str:
        if token.revoked_at or token.expired:
            return badge("Revoked" if token.revoked_at else "Expired")
        return badge("Valid", "ok") if token.user.role else badge("Its person has no role", "warn")

    def revoke(self, request: Any, pk: int) -> HttpResponse:
        token = self.row(pk)
        if request.method != "POST":
            return self.show(request, "admin/token.html", self.token(token), row=token)
        people.revoke_token(request.user, token)
        messages.success(request, "The token is revoked.")
        return redirect(self.url())
