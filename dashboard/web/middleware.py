from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from codeact_app.access import permissions
from codeact_app.errors import NotPermitted, Refusal
from codeact_app.storage.disk import explain_full_disk


class RefusalMiddleware(MiddlewareMixin):
    """Keeps out people who have no role, and shows an action's refusal as a page."""

    def process_view(self, request: Any, view: Callable[..., Any], *_: Any) -> HttpResponse | None:
        if getattr(view, "login_required", True) and not permissions.has_access(request.user):
            return self.process_exception(
                request, NotPermitted("You have no role here yet. Ask an admin to give you one.")
            )
        return None

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if isinstance(exception, Refusal):
            message, status = str(exception), exception.status
        elif full_disk := explain_full_disk(exception):
            message, status = full_disk, 507
        else:
            return None
        return render(request, "refusal.html", {"message": message, "status": status}, status=status)
