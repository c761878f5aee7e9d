"""People, their passwords and their API tokens."""

import secrets
from collections.abc import Iterable
from typing import Any

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX, make_password
from django.contrib.auth.models import Group
from django.contrib.auth.password_validation import validate_password
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core import signing
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils import timezone

from codeact_app.access import permissions
from codeact_app.access.tokens import token_digest
from codeact_app.actions import audit, configuration
from codeact_app.actions.audit import Actor
from codeact_app.configuration import Entry
from codeact_app.errors import Conflict, InvalidFields, NotFound
from codeact_app.models import ApiToken, AuditEntry, Role, User
from codeact_app.models.fields import storable

FIRST_ADMIN_LINK_SECONDS = 24 * 3600
_FIRST_ADMIN = "first admin"


class _PasswordLinks(PasswordResetTokenGenerator):
    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        # Issuing a link voids the earlier ones.
        issued = AuditEntry.objects.filter(kind="person", name=user.username, action="password link")
        return f"{super()._make_hash_value(user, timestamp)}:{issued.count()}"


def find_person(username: str) -> User:
    for person in User.objects.filter(username__iexact=storable(User.normalize_username(username))):
        return person
    raise NotFound(f"There is no person named {username!r}. Add them with `codeact user add`.")


def save_person(actor: Actor, person: User, groups: Iterable[Group] | None = None) -> User:
    """Adds a person, who has no password yet, or changes one."""
    with audit.administering(actor):
        return _save(actor, person, groups)


def admit_sign_on(person: User) -> User:
    """Someone whom the identity provider knows and we do not: they get no role and no password."""
    person.role, person.password = "", ""
    with audit.one_at_a_time():
        return _save(person, person, None, action="first sign-on")


def delete_person(actor: Actor, person: User) -> None:
    with audit.administering(actor):
        _keep_an_admin(person)
        audit.record(actor, "deleted", "person", person.username, before=_snapshot(person))
        person.delete()


def save_group(actor: Actor, entry: Entry, member_ids: Iterable[int]) -> Any:
    """Each person who joins or leaves gets an audit entry of their own."""
    with audit.administering(actor):
        group = configuration.save(actor, entry).row
        members = set(group.members.values_list("pk", flat=True))
        for person in User.objects.filter(pk__in=members ^ set(member_ids)):
            _save(actor, person, {*person.groups.all()} ^ {group})
        return group


def password_link(actor: Actor, person: User) -> str:
    """The path of a page where this person can set their password, once."""
    with audit.administering(actor):
        if not person.is_active:
            raise Conflict(f"{person.username} is not active. Make them active first.")
        audit.record(actor, "password link", "person", person.username)
        return f"/accounts/set-password/{person.pk}/{_PasswordLinks().make_token(person)}/"


def person_for_link(person_id: int, token: str) -> User:
    person = User.objects.filter(pk=person_id, is_active=True).first()
    if person is None or not _PasswordLinks().check_token(person, token):
        raise NotFound("This link has been used or has expired. Ask an admin for a new one.")
    return person


def set_password_by_link(person_id: int, token: str, password: str) -> User:
    hashed = _hashed(password, person_for_link(person_id, token))
    with audit.one_at_a_time():
        # Asked again under the lock: of two requests with one link, the second finds it used.
        return _store_password(person_for_link(person_id, token), hashed)


def change_password(person: User, current: str, password: str) -> None:
    if not person.check_password(current):
        raise InvalidFields({"current": ["That is not your current password."]})
    hashed = _hashed(password, person)
    with audit.one_at_a_time():
        _store_password(person, hashed)


def has_usable_admin() -> bool:
    return _usable_admins().exists()


def first_admin_link() -> str | None:
    """The path of a one-time page that creates an admin, while no admin can sign in."""
    if has_usable_admin():
        return None
    return f"/accounts/first-admin/{_first_admin_signer().sign(secrets.token_hex(4)).replace(':', '~')}/"


def check_first_admin_link(token: str) -> None:
    try:
        _first_admin_signer().unsign(token.replace("~", ":"), max_age=FIRST_ADMIN_LINK_SECONDS)
    except signing.BadSignature:
        raise NotFound("This link has been used or has expired. Restart the server for a new one.") from None
    if has_usable_admin():
        raise NotFound("This installation has an admin already. Sign in, or ask them for an account.")


def create_first_admin(token: str, username: str, password: str) -> User:
    check_first_admin_link(token)
    person = User(username=username, role=Role.ADMIN)
    person.password = _hashed(password, person)
    with audit.one_at_a_time():
        check_first_admin_link(token)  # Again under the lock, so that only one of two requests wins.
        return _save(person, person, None, action=_FIRST_ADMIN)


def create_token(actor: Actor, person: User, label: str = "") -> str:
    """Returns the token itself, which is not stored."""
    _require_owner_or_admin(actor, person)
    if not person.is_active:
        raise Conflict(f"{person.username} is not active, so a token of theirs would not work.")
    token = f"codeact_{secrets.token_urlsafe(32)}"
    row = ApiToken(user=person, label=storable(label), sha256=token_digest(token), hint=token[:12])
    with InvalidFields.from_django():
        row.clean_fields()
    with audit.one_at_a_time():
        row.save()
        audit.record(actor, "created", "API token", row.hint, after=_token_snapshot(row))
    return token


def revoke_token(actor: Actor, token: ApiToken) -> None:
    _require_owner_or_admin(actor, token.user)
    with audit.one_at_a_time():
        if ApiToken.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
            audit.record(actor, "revoked", "API token", token.hint, before=_token_snapshot(token))


def _require_owner_or_admin(actor: Actor, owner: User) -> None:
    permissions.require(actor is None or actor.is_staff or actor == owner, "manage other people's tokens")


def _save(actor: Actor, person: User, groups: Iterable[Group] | None, action: str = "") -> User:
    stored = User.objects.filter(pk=person.pk).first()
    before = _snapshot(stored) if stored else None
    if not person.password:
        person.set_unusable_password()
    person.username = User.normalize_username(person.username)
    with InvalidFields.from_django():
        person.clean_fields()
    if User.objects.filter(username__iexact=person.username).exclude(pk=person.pk).exists():
        raise InvalidFields({"username": [f"There is a person named {person.username!r} already."]})
    if stored and not person.is_staff:
        _keep_an_admin(stored)
    person.save(update_fields=["username", "email", "role", "is_active"] if stored else None)
    if groups is not None:
        person.groups.set(groups)
    if (after := _snapshot(person)) != before:
        action = action or ("changed" if stored else "created")
        audit.record(actor, action, "person", person.username, before, after)
    return person


def _usable_admins() -> QuerySet[User]:
    """Admins who can get in: they have a password, or have come through single sign-on."""
    admins = User.objects.filter(role=Role.ADMIN, is_active=True)
    return admins.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX, last_login=None)


def _keep_an_admin(leaving: User) -> None:
    admins = User.objects.filter(role=Role.ADMIN, is_active=True)
    if admins.filter(pk=leaving.pk).exists() and not _usable_admins().exclude(pk=leaving.pk).exists():
        raise Conflict(f"{leaving.username} is the last admin. Let another admin sign in first.")


def _first_admin_signer() -> signing.TimestampSigner:
    # The count changes with each use, so a used link stays void even if the admin it made is gone.
    uses = AuditEntry.objects.filter(action=_FIRST_ADMIN).count()
    return signing.TimestampSigner(salt=f"first-admin-{uses}")


def _hashed(password: str, person: User) -> str:
    """Slow by design, so it is called before the lock is taken."""
    try:
        validate_password(password, person)
    except ValidationError as error:
        raise InvalidFields({"password": error.messages}) from None
    return make_password(password)


def _store_password(person: User, hashed: str) -> User:
    person.password = hashed
    person.save(update_fields=["password"])
    audit.record(person, "password set", "person", person.username)
    return person


def _snapshot(person: User) -> dict[str, Any]:
    return {
        "name": person.username,
        "email": person.email,
        "role": person.role,
        "active": person.is_active,
        "groups": sorted(person.groups.values_list("name", flat=True)),
    }


def _token_snapshot(token: ApiToken) -> dict[str, str]:
    return {"person": token.user.username, "label": token.label}
