from contextlib import suppress
from typing import Any

from allauth.account.forms import LoginForm
from django import forms

from codeact_app.actions import people
from codeact_app.errors import NotFound
from codeact_app.models import ApiToken
from dashboard.web.forms import ActionForm


class SignInForm(LoginForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["login"].widget.attrs |= {"autofocus": True, "autocapitalize": "none"}
        for field in self.fields.values():
            field.help_text = ""
            field.widget.attrs.pop("placeholder", None)

    def clean_login(self) -> str:
        name = super().clean_login()
        # Every spelling that finds an account must count against that account's limit.
        with suppress(NotFound):
            return people.find_person(name).username
        return name


def _password(label: str, autocomplete: str = "new-password", help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, strip=False, max_length=1024, widget=widget, help_text=help_text)


class NewPasswordForm(ActionForm):
    password = _password("New password", help_text="At least 10 characters, and not a common one.")
    again = _password("Repeat the new password")

    def clean_again(self) -> str:
        if self.cleaned_data["again"] != self.data.get("password"):
            raise forms.ValidationError("The two passwords differ.")
        return self.cleaned_data["again"]


class FirstAdminForm(NewPasswordForm):
    username = forms.CharField(
        max_length=150,
        widget=forms.TextInput({"autofocus": True, "autocomplete": "username", "autocapitalize": "none"}),
    )
    field_order = ["username"]


class ChangePasswordForm(NewPasswordForm):
    current = _password("Current password", "current-password")
    field_order = ["current"]


class TokenForm(ActionForm):
    label = forms.CharField(label="What is it for?", max_length=100, required=False)
    scope = forms.TypedChoiceField(
        label="Works for", choices=ApiToken.Scope.choices, required=False, empty_value=ApiToken.Scope.API
    )
    days = forms.TypedChoiceField(
        label="Expires",
        choices=[(7, "In 7 days"), (30, "In 30 days"), (90, "In 90 days"), (365, "In a year"), ("", "Never")],
        coerce=int,
        empty_value=None,
        initial=90,
        required=False,
    )
