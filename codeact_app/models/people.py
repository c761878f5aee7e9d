from typing import Any

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.models import Group
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from django.utils import timezone


class Role(models.TextChoices):
    ADMIN = "admin", "Admin: configures, and does all that an operator does"
    OPERATOR = "operator", "Operator: starts runs and decides approvals"
    REQUESTER = "requester", "Requester: starts runs and sees only their own"
    VIEWER = "viewer", "Viewer: reads all runs"


class User(AbstractBaseUser):
    """A person. The role is their only source of permission; with none they see nothing."""

    username = models.CharField(max_length=150, unique=True, validators=[UnicodeUsernameValidator()])
    email = models.EmailField(blank=True)
    role = models.CharField(max_length=16, choices=Role.choices, blank=True)
    groups = models.ManyToManyField(Group, blank=True, related_name="members")
    is_active = models.BooleanField("active", default=True)
    date_joined = models.DateTimeField(default=timezone.now, editable=False)

    # Rises when they are deactivated or lose a role or a group. Votes and grants name the version they were
    # given under, so they stay void when the access comes back.
    access_version = models.PositiveIntegerField(default=0, db_default=0, editable=False)
    # Signed into each session, so that no session outlives a deactivation.
    deactivations = models.PositiveIntegerField(default=0, db_default=0, editable=False)
    # Signed into their one valid password link: its maker's id, then random text. Blank if there is none.
    link_nonce = models.CharField(max_length=32, blank=True, db_default="", default="", editable=False)

    objects = BaseUserManager["User"]()

    USERNAME_FIELD = "username"

    class Meta:
        verbose_name = "person"
        verbose_name_plural = "people"
        ordering = ["username"]

    def _get_session_auth_hash(self, secret: str | None = None) -> str:
        """Django signs a session out once this changes. It calls this for older signing keys too."""
        signed = super()._get_session_auth_hash(secret)  # type: ignore[misc]
        return f"{signed}:{self.deactivations}" if self.deactivations else signed

    @property
    def is_staff(self) -> bool:
        return self.is_active and self.role == Role.ADMIN

    def has_perm(self, perm: str, obj: Any = None) -> bool:
        return self.is_staff

    def has_module_perms(self, app_label: str) -> bool:
        return self.is_staff


class ApiToken(models.Model):
    class Scope(models.TextChoices):
        API = "api", "The API: all that I can do"
        MCP = "mcp", "MCP: send scripts, never approve"

    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="tokens")
    label = models.CharField(max_length=100, blank=True)
    scope = models.CharField(max_length=3, choices=Scope.choices, default=Scope.API)
    sha256 = models.CharField(max_length=64, unique=True, editable=False)
    hint = models.CharField(max_length=16, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    expires_at = models.DateTimeField(null=True, blank=True, editable=False)
    revoked_at = models.DateTimeField(null=True, blank=True, editable=False)

    class Meta:
        verbose_name = "API token"

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()


class Submission(models.Model):
    """A form that was sent, kept so that sending it again repeats nothing."""

    fingerprint = models.CharField(primary_key=True, max_length=64)
    at = models.DateTimeField(default=timezone.now, db_index=True)
    sealed_reply = models.TextField(blank=True)  # Blank while the first sending is being answered.
