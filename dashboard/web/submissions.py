"""A form that is sent again, by a double click or a reload, gets the first reply and repeats nothing.

Django masks the CSRF token anew for each page that it draws. So the same token with the same values is the
same sending, and the form needs no field of its own for this.
"""

import json
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from time import sleep
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse, HttpResponseRedirect
from django.utils import timezone
from django.utils.crypto import salted_hmac

from codeact_app.errors import Conflict
from codeact_app.models import Submission
from dashboard.web.forms import cipher

REPLAY_SECONDS = 600
WAIT_SECONDS = 90

View = Callable[..., HttpResponse]


def once(view: View) -> View:
    """For the view of a signed-in person. It has acted if it redirects, or returns an `outcome`."""

    @wraps(view)
    def guarded(request: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        if "csrfmiddlewaretoken" not in request.POST:
            return view(request, *args, **kwargs)
        sending = repr((request.user.pk, request.get_full_path(), sorted(request.POST.lists())))
        fingerprint = salted_hmac("submission", sending, algorithm="sha256").hexdigest()
        # A reply may hold a new token or link. Only the same request can open it, and that is not stored.
        key = cipher("reply", sending)
        if sealed := _claim_or_wait(fingerprint):
            return _replay(request, key, sealed)
        claim = Submission.objects.filter(pk=fingerprint)
        try:
            response = view(request, *args, **kwargs)
        except Exception:
            claim.delete()
            raise
        if reply := _reply_to_keep(request, response):
            claim.update(sealed_reply=key.encrypt(json.dumps(reply).encode()).decode())
        else:
            claim.delete()
        return response

    return guarded


def outcome(page: HttpResponse) -> HttpResponse:
    """Marks a page as the result of an action, as opposed to a form that is shown again."""
    page.is_outcome = True  # type: ignore[attr-defined]
    return page


def _claim_or_wait(fingerprint: str) -> str | None:
    """The reply to an earlier sending, or None if this one is to act."""
    # A form older than a session can no longer be sent.
    too_old = timezone.now() - timedelta(seconds=settings.SESSION_COOKIE_AGE)
    Submission.objects.filter(at__lt=too_old).delete()
    while True:
        first, claimed = Submission.objects.get_or_create(pk=fingerprint)
        if claimed or first.sealed_reply:
            return first.sealed_reply or None
        if timezone.now() - first.at > timedelta(seconds=WAIT_SECONDS):
            raise Conflict(
                "This form was sent before and has had no answer, so it may or may not have taken effect. "
                "Look at the page again before you repeat it."
            )
        sleep(0.1)


def _reply_to_keep(request: Any, response: HttpResponse) -> dict[str, Any] | None:
    if isinstance(response, HttpResponseRedirect):
        # Messages travel in a cookie, which is lost with a reply. Reading them takes them, so put them back.
        said = [(message.level, message.message) for message in messages.get_messages(request)]
        _say(request, said)
        return {"location": response.url, "messages": said}
    return {"page": response.text} if getattr(response, "is_outcome", False) else None


def _replay(request: Any, key: Fernet, sealed: str) -> HttpResponse:
    try:
        reply = json.loads(key.decrypt(sealed, ttl=REPLAY_SECONDS))
    except InvalidToken:
        raise Conflict("This form was sent before, and that took effect. Nothing was done again.") from None
    if "page" in reply:
        return HttpResponse(reply["page"])
    list(messages.get_messages(request))  # The first reply's cookie may have arrived after all.
    _say(request, reply["messages"])
    return HttpResponseRedirect(reply["location"])


def _say(request: Any, said: list[tuple[int, str]]) -> None:
    for level, text in said:
        messages.add_message(request, level, text)
