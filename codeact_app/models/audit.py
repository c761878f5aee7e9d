from django.db import models
from django.utils import timezone

from codeact_app.models.fields import AnyText, JsonText


class AuditEntry(models.Model):
    """One configuration change. Database triggers refuse to alter or delete it."""

    at = models.DateTimeField(default=timezone.now)
    actor = AnyText()
    action = models.CharField(max_length=16)
    kind = models.CharField(max_length=32)
    name = AnyText()
    before = JsonText(null=True)
    after = JsonText(null=True)

    class Meta:
        ordering = ["-id"]
        verbose_name_plural = "audit log"
