"""People, their passwords and their API tokens."""

import secrets
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX, make_password
from django.contrib.auth.models import Group
from django.contrib.auth.password_validation import validate_password
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core import signing
from django.core.exceptions import ValidationError
from django.db import transaction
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
MAX_TOKEN_DAYS = 3650
_FIRST_ADMIN = "first admin"


class _PasswordLinks(PasswordResetTokenGenerator):
    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        # Not the name or the email, so that correcting either keeps the link.
        return f"{user.pk}:{user.password}:{user.last_login}:{user.link_nonce}:{timestamp}"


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
        _void_links_made_by(person)
        person.delete()
        audit.recheck_approvals_on_commit()


def save_group(actor: Actor, entry: Entry, member_ids: Iterable[int]) -> Any:
    """Each person who joins or leaves gets an audit entry of their own."""
    with audit.administering(actor):
        group = configuration.save(actor, entry).row
        members = set(group.members.values_list("pk", flat=True))
        for person in User.objects.filter(pk__in=members ^ set(member_ids)):
            _save(actor, person, {*person.groups.all()} ^ {group})
        return group


def delete_group(actor: Actor, group: Group, dry_run: bool = False) -> None:
    with audit.administering(actor):
        for person in User.objects.filter(groups=group):
            _save(actor, person, person.groups.exclude(pk=group.pk))
        configuration.delete(actor, group)
        transaction.set_rollback(dry_run)


def password_link(actor: Actor, person: User) -> str:
    """The path of a page where this person can set their password, once. Earlier links end."""
    with audit.administering(actor):
        person.refresh_from_db()
        if not person.is_active:
            raise Conflict(f"{person.username} is not active. Make them active first.")
        person.link_nonce = f"{actor.pk if actor else ''}:{secrets.token_hex(8)}"
        person.save(update_fields=["link_nonce"])
        audit.record(actor, "password link", "person", person.username)
        return f"/accounts/set-password/{person.pk}/{_PasswordLinks().make_token(person)}/"


def person_for_link(person_id: int, token: str) -> User:
    person = User.objects.filter(pk=person_id, is_active=True).exclude(link_nonce="").first()
    if person is None or not _PasswordLinks().check_token(person, token):
        raise NotFound(
            "This link has been used or has expired. "
            "If you have set your password with it, sign in. If not, ask an admin for a new one."
        )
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


def record_sign_in(person: User, address: str) -> None:
    audit.record(person, "signed in", "person", person.username, after={"address": address})


def record_failed_sign_in(username: str, address: str) -> None:
    """Only for a name that exists: any other may be a password, typed in the wrong field."""
    with suppress(NotFound):
        name, nobody = find_person(username).username, User(username="(not signed in)")
        audit.record(nobody, "sign-in failed", "person", name, after={"address": address})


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
        raise NotFound(
            "This link has been used or has expired. "
            "If you have made your account with it, sign in. If not, restart the server for a new one."
        ) from None
    if has_usable_admin():
        raise NotFound("This installation has an admin already. Sign in, or ask them for an account.")


def create_first_admin(token: str, username: str, password: str) -> User:
    check_first_admin_link(token)
    person = User(username=username, role=Role.ADMIN)
    person.password = _hashed(password, person)
    with audit.one_at_a_time():
        check_first_admin_link(token)  # Again under the lock, so that only one of two requests wins.
        return _save(person, person, None, action=_FIRST_ADMIN)


def create_token(
    actor: Actor, person: User, label: str = "", days: int | None = None, scope: str = ApiToken.Scope.API
) -> str:
    """Returns the token itself, which is not stored. Without `days`, it lasts until it is revoked."""
    _require_owner_or_admin(actor, person)
    token = f"codeact_{secrets.token_urlsafe(32)}"
    row = ApiToken(
        user=person, label=storable(label), scope=scope, sha256=token_digest(token), hint=token[:12]
    )
    if days is not None:
        if not 1 <= days <= MAX_TOKEN_DAYS:
            raise InvalidFields({"days": [f"A token can last from 1 to {MAX_TOKEN_DAYS:,} days."]})
        row.expires_at = row.created_at + timedelta(days=days)
    with InvalidFields.from_django():
        row.clean_fields()
    with audit.one_at_a_time():
        if not User.objects.filter(pk=person.pk, is_active=True).exists():
            raise Conflict(f"{person.username} is not active, so a token of theirs would not work.")
        row.save()
        audit.record(actor, "created", "API token", row.hint, after=_token_snapshot(row))
    return token


def revoke_token(actor: Actor, token: ApiToken) -> None:
    _require_owner_or_admin(actor, token.user)
    with audit.one_at_a_time():
        _revoke(actor, token)


def _revoke(actor: Actor, token: ApiToken) -> None:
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
    after = _snapshot(person)
    if before and _lost_access(before, after):
        _end_authority(actor, person)
    if after != before:
        action = action or ("changed" if stored else "created")
        audit.record(actor, action, "person", person.username, before, after)
    return person


def _lost_access(before: dict[str, Any], after: dict[str, Any]) -> bool:
    # An admin can do all that any other role can.
    lost_role = before["role"] and after["role"] not in (before["role"], Role.ADMIN)
    return lost_role or before["active"] > after["active"] or not {*before["groups"]} <= {*after["groups"]}


def _end_authority(actor: Actor, person: User) -> None:
    """Ends for good what rested on the access that they lost: giving the access back revives nothing."""
    fields = ["access_version", "deactivations", "link_nonce"]
    person.refresh_from_db(fields=fields)
    person.access_version += 1
    if not person.is_active:
        person.deactivations += 1
        person.link_nonce = ""
        for token in person.tokens.filter(revoked_at=None):
            _revoke(actor, token)
    person.save(update_fields=fields)
    if not person.is_staff:
        _void_links_made_by(person)
    audit.recheck_approvals_on_commit()


def _void_links_made_by(former_admin: User) -> None:
    """Whoever made a password link has seen it, and could take that account with it."""
    User.objects.filter(link_nonce__startswith=f"{former_admin.pk}:").update(link_nonce="")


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
    person.password, person.link_nonce = hashed, ""
    person.save(update_fields=["password", "link_nonce"])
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
    expiry = {"expires": token.expires_at.isoformat(timespec="seconds")} if token.expires_at else {}
    return {"person": token.user.username, "label": token.label, "scope": token.scope} | expiry
