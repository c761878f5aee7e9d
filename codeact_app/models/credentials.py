"""What the tools of one API share."""

from django.db import models

from codeact_app.models.configuration import Named


class Credential(Named):
    """One secret for many tools, which is sent only to its origin."""

    class Kind(models.TextChoices):
        HEADER = "header", "A header"
        QUERY = "query", "A parameter in the URL"
        OAUTH2_CLIENT = "oauth2-client", "OAuth 2 client credentials"

    kind = models.CharField(max_length=16, choices=Kind.choices)
    origin = models.CharField(max_length=300)
    header = models.CharField(max_length=100, default="Authorization")
    parameter = models.CharField(max_length=100, blank=True)
    token_url = models.CharField(max_length=500, blank=True)
    client_id = models.CharField(max_length=300, blank=True)
    scope = models.CharField(max_length=2000, blank=True)
    audience = models.CharField(max_length=500, blank=True)
    resource = models.CharField(max_length=500, blank=True)
    sealed_secrets = models.TextField(blank=True, editable=False)

    @property
    def secret_name(self) -> str:
        return "client_secret" if self.kind == self.Kind.OAUTH2_CLIENT else "value"


class Toolset(Named):
    """Tools that are given to agents, updated and deleted together."""

    description = models.CharField(max_length=300, blank=True)
    prefix = models.SlugField(max_length=30, blank=True)  # What an import puts before its tools' names.
