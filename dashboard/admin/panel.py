"""Django's admin site, cut down to the pages in use and drawn with the product's own templates."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import admin
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import include, path, reverse
from django.views.decorators.cache import never_cache

from codeact_app.actions import audit
from dashboard.web.submissions import once


class Panel(admin.AdminSite):
    def admin_view(self, view: Any, cacheable: bool = False) -> Callable[..., Any]:  # type: ignore[override]
        @wraps(view)
        def guarded(request: Any, *args: Any, **kwargs: Any) -> HttpResponse:
            audit.require_admin(request.user)
            return once(view)(request, *args, **kwargs)

        return never_cache(guarded)

    def get_urls(self) -> list[Any]:
        return [
            path("", self.admin_view(self.index), name="index"),
            path("login/", _to_sign_in, name="login"),
            *(path(f"{page.slug}/", include(page.get_urls())) for page in self.pages()),
        ]

    def pages(self) -> list[Any]:
        return sorted(self._registry.values(), key=lambda page: page.position)

    def each_context(self, request: Any) -> dict[str, Any]:
        return {"pages": self.pages()}

    def index(self, request: Any, extra_context: Any = None) -> Any:
        return render(request, "admin/index.html", self.each_context(request))


@login_not_required
def _to_sign_in(request: Any) -> HttpResponse:
    """There is one sign-in page, and it is throttled."""
    return redirect_to_login(reverse("admin:index"))


site = Panel()
