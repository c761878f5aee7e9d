from typing import Any

from django.contrib import admin, messages
from django.db.models import Count
from django.http import HttpResponse

from codeact_app.configuration import SECTIONS
from codeact_app.configuration.credentials import token_fault
from codeact_app.models import Credential
from dashboard.admin import fields
from dashboard.admin.fields import when
from dashboard.admin.forms import Part, TableForm
from dashboard.admin.pages import ConfigurationAdmin
from dashboard.admin.panel import site

Kind = Credential.Kind
_SECRETS = ("value", "client_secret")


def oauth_fields(controller: str) -> dict[str, Any]:
    """Shown while the field `controller` says OAuth 2."""
    own = {
        "token_url": fields.text("Token URL", "Such as https://login.example.com/oauth/token."),
        "client_id": fields.text("Client ID"),
        "client_secret": fields.secret("Client secret"),
        "scope": fields.text("Scope (optional)", "With spaces between several."),
    }
    return {name: when(controller, Kind.OAUTH2_CLIENT, field=field) for name, field in own.items()}


class CredentialForm(TableForm):
    section = SECTIONS["credentials"]
    not_keys = _SECRETS
    layout = [
        Part("Credential", "name origin kind"),
        Part(
            "Secret",
            "header parameter value token_url client_id client_secret scope audience resource",
            "It is encrypted, and never shown again. A new one takes effect for all its tools at once.",
        ),
    ]

    name = fields.name_field("shop")
    origin = fields.text(
        "Origin", "The only server that gets it, such as https://api.example.com.", required=True
    )
    kind = fields.choice("Sent as", Kind.choices, required=True)
    header = when("kind", Kind.HEADER, field=fields.text("Header"))
    parameter = when("kind", Kind.QUERY, field=fields.text("Parameter"))
    value = when(
        "kind",
        Kind.HEADER,
        Kind.QUERY,
        field=fields.secret("Value", 'All of it, with any "Bearer " in front.'),
    )
    audience = when("kind", Kind.OAUTH2_CLIENT, field=fields.text("Audience (optional)"))
    resource = when(
        "kind", Kind.OAUTH2_CLIENT, field=fields.text("Resource (optional)", "For an MCP server, its URL.")
    )

    def __init__(self, data: Any = None, row: Any = None) -> None:
        super().__init__(data, row)
        self.fields.update(oauth_fields("kind"))
        for name in _SECRETS:
            self.describe_secret(name)

    def secrets(self) -> dict[str, str]:
        return self.typed_secret("value") | self.typed_secret("client_secret")


@admin.register(Credential, site=site)
class CredentialAdmin(ConfigurationAdmin):
    slug, title, noun, position = "credentials", "Credentials", "credential", 34
    about = "A secret that many HTTP and MCP tools share, so that it is changed in one place."
    form_class = CredentialForm
    edit_template = "admin/credential.html"
    list_display = ["name", "origin", "kind", "tool_count"]

    def get_queryset(self, request: Any) -> Any:
        return super().get_queryset(request).annotate(used=Count("tools"))

    @admin.display(description="Tools")
    def tool_count(self, credential: Any) -> int:
        return credential.used

    def submit(self, request: Any, form: Any) -> HttpResponse:
        response = super().submit(request, form)
        if "_test" in request.POST and form.cleaned_data["kind"] == Kind.OAUTH2_CLIENT:
            if fault := token_fault(Credential.objects.get(name=form.cleaned_data["name"])):
                messages.error(request, f"The test failed. {fault}")
            else:
                messages.success(request, "The test passed: the server gave a token.")
        return response
