"""The two ends of an OpenID Connect sign-on. Imported only when an issuer is set."""

from typing import Any

from allauth.socialaccount.providers.openid_connect import views
from django.contrib.auth.decorators import login_not_required
from django.http import HttpResponse, QueryDict
from django.utils.http import urlencode
from django.views.decorators.http import require_GET
from requests import RequestException

from dashboard.accounts.adapters import refuse_sign_on


@login_not_required
@require_GET
def start(request: Any, provider_id: str) -> HttpResponse:
    # allauth would also take `process=connect`, which ties the identity to whoever is signed in.
    request.GET = QueryDict(urlencode({"next": request.GET.get("next", "")}))
    try:
        return views.login(request, provider_id)
    except (RequestException, KeyError) as error:
        refuse_sign_on(f"the issuer's configuration cannot be read: {error!r}")


@login_not_required
@require_GET
def finish(request: Any, provider_id: str) -> HttpResponse:
    try:
        return views.callback(request, provider_id)
    except (RequestException, KeyError) as error:
        refuse_sign_on(f"the issuer's answer cannot be read: {error!r}")
