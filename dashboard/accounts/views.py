from typing import Any

from allauth.account.views import LoginView
from allauth.core import ratelimit
from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from codeact_app.actions import people
from codeact_app.errors import NotPermitted
from dashboard.accounts import forms
from dashboard.web.forms import posted
from dashboard.web.submissions import once, outcome


class SignInView(LoginView):
    form_class = forms.SignInForm

    def get_form_class(self) -> type:
        return self.form_class

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        # Skips allauth's own context, which links to pages that this site does not have.
        return {
            "form": kwargs.get("form") or self.get_form(),
            "next": self.get_next_url() or "",
            "sign_on": settings.CODEACT_OIDC_ISSUER and settings.CODEACT_OIDC_NAME,
            "no_admin": not people.has_usable_admin(),
        }


@login_not_required
@never_cache
def first_admin(request: Any, token: str) -> HttpResponse:
    people.check_first_admin_link(token)
    form = forms.FirstAdminForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            data = form.cleaned_data
            auth.login(request, people.create_first_admin(token, data["username"], data["password"]))
            return redirect(settings.LOGIN_REDIRECT_URL)
    return render(request, "account/first_admin.html", {"form": form})


@login_not_required
@never_cache
def set_password(request: Any, person_id: int, token: str) -> HttpResponse:
    person = people.person_for_link(person_id, token)
    form = forms.NewPasswordForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            auth.login(request, people.set_password_by_link(person_id, token, form.cleaned_data["password"]))
            return redirect(settings.LOGIN_REDIRECT_URL)
    return render(request, "account/set_password.html", {"form": form, "person": person})


@never_cache
def profile(request: Any) -> HttpResponse:
    return _profile(request)


@require_POST
@never_cache
@once
def change_password(request: Any) -> HttpResponse:
    if not ratelimit.consume(request, action="change_password"):
        raise NotPermitted("Too many attempts. Try again in a minute.")
    form = forms.ChangePasswordForm(request.POST)
    if form.is_valid():
        with form.showing_refusals():
            people.change_password(request.user, form.cleaned_data["current"], form.cleaned_data["password"])
            auth.update_session_auth_hash(request, request.user)
            messages.success(request, "Your password is changed, and your other browsers are signed out.")
            return redirect("profile")
    return _profile(request, password_form=form)


@require_POST
@never_cache
@once
def create_token(request: Any) -> HttpResponse:
    form = forms.TokenForm(request.POST)
    if not form.is_valid():
        return _profile(request, token_form=form)
    # Shown in this response only: a redirect would have to keep the token somewhere.
    token = people.create_token(request.user, request.user, **form.cleaned_data)
    return outcome(_profile(request, new_token=token))


@require_POST
@once
def revoke_token(request: Any, token_id: int) -> HttpResponse:
    people.revoke_token(request.user, get_object_or_404(request.user.tokens, pk=token_id))
    messages.success(request, "The token is revoked.")
    return redirect("profile")


def _profile(request: Any, **context: Any) -> HttpResponse:
    defaults = {
        "password_form": forms.ChangePasswordForm(),
        "token_form": forms.TokenForm(),
        "tokens": request.user.tokens.filter(revoked_at=None).order_by("-id"),
    }
    return render(request, "account/profile.html", defaults | context)
