"""What a person holds ends with their access, and does not come back with it."""

from datetime import timedelta

import pytest
from django.contrib.auth import get_user
from django.contrib.auth.models import Group
from django.core.cache import cache
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from codeact_app.access.tokens import user_for_token
from codeact_app.actions import people
from codeact_app.approvals import upkeep
from codeact_app.errors import Invalid, NotPermitted
from codeact_app.models import ApiToken, AuditEntry, User
from tests.dashboard.admin.helpers import PASSWORD, controls, page_of, submit


def works(link):
    return Client().get(link).status_code == 200


@pytest.fixture
def finance(operator):
    return operator.groups.create(name="finance")


@pytest.mark.parametrize("change", [{"is_active": ""}, {"role": "viewer"}, {"groups": []}])
def test_an_old_form_of_a_person_gives_no_access_back(panel, operator, finance, change):
    stale = controls(panel.get(page_of(operator)))
    submit(panel, page_of(operator), **change)
    entries = AuditEntry.objects.count()
    refused = panel.post(page_of(operator), stale | {"email": "operator@example.com"})
    assert set(refused.context["form"].errors) == {"__all__", *change}
    assert AuditEntry.objects.count() == entries


def test_an_old_form_of_a_group_brings_no_member_back(panel, operator, finance):
    stale = controls(panel.get(page_of(finance)))
    submit(panel, page_of(operator), groups=[])
    assert "Someone changed this" in panel.post(page_of(finance), stale).text
    assert not finance.members.exists()


def test_only_the_newest_link_works_whatever_the_person_is_called(panel, operator):
    first, second = (people.password_link(None, operator) for _ in range(2))
    assert "link is unchanged" in submit(panel, page_of(operator), username="b", email="b@example.com").text
    assert (works(first), works(second)) == (False, True)
    third = people.password_link(None, operator)
    assert [works(link) for link in (first, second, third)] == [False, False, True]


def test_making_someone_active_again_revives_nothing(panel, client, operator):
    client.force_login(operator)
    token, link = people.create_token(None, operator), people.password_link(None, operator)
    submit(panel, page_of(operator), is_active="")
    assert ">Valid<" not in panel.get("/admin/tokens/").text
    submit(panel, page_of(operator), is_active="on")
    assert (get_user(client).is_authenticated, user_for_token(token), works(link)) == (False, None, False)
    operator.refresh_from_db()
    client.force_login(operator)
    assert get_user(client) == operator


@pytest.mark.parametrize("leaving", [{"role": "operator"}, {"is_active": ""}, {}])
def test_a_link_ends_when_its_maker_is_no_longer_an_admin(panel, admin, operator, viewer, leaving):
    maker = User.objects.create(username="maker", role="admin")
    theirs, others = people.password_link(maker, operator), people.password_link(admin, viewer)
    submit(panel, page_of(maker) + ("" if leaving else "delete/"), **leaving)
    assert (works(theirs), works(others)) == (False, True)
    with pytest.raises(NotPermitted):  # A request of theirs that was already under way.
        people.password_link(maker, operator)


@pytest.mark.parametrize(
    ("change", "lost"),
    [
        ({"is_active": ""}, True),
        ({"role": "requester"}, True),
        ({"groups": []}, True),
        ({"role": "admin"}, False),
        ({"username": "renamed"}, False),
    ],
)
def test_the_access_version_rises_when_access_is_lost(panel, operator, finance, monkeypatch, change, lost):
    rechecks = []
    monkeypatch.setattr(upkeep, "reissue_stale_approvals", lambda: rechecks.append(1))
    submit(panel, page_of(operator), **change)
    operator.refresh_from_db()
    assert operator.access_version == len(rechecks) == lost


def test_deleting_a_group_is_a_loss_for_its_members(panel, operator, finance):
    panel.get(page_of(finance) + "delete/")
    assert User.objects.get(pk=operator.pk).access_version == 0
    panel.post(page_of(finance) + "delete/")
    assert User.objects.get(pk=operator.pk).access_version == 1 and not Group.objects.exists()


def test_a_token_stops_at_its_expiry(panel, admin):
    token = panel.post("/accounts/profile/tokens/", {"days": "30"}).context["new_token"]
    assert (ApiToken.objects.get().expires_at - timezone.now()).days == 29 and user_for_token(token) == admin
    ApiToken.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert user_for_token(token) is None and "Expired" in panel.get("/admin/tokens/").text
    with pytest.raises(Invalid, match="from 1 to"):
        call_command("token", "create", "admin", "--days", "0")


def test_the_command_puts_a_new_person_in_groups(transactional_db):
    Group.objects.bulk_create([Group(name="finance"), Group(name="support")])
    with pytest.raises(Invalid, match="Did you mean 'finance'"):
        call_command("user", "add", "clerk", "--role", "operator", "--group", "finanse")
    call_command("user", "add", "clerk", "--role", "operator", "--group", "finance", "--group", "support")
    assert User.objects.get().groups.count() == 2


def test_the_audit_log_has_sign_ins_and_finds_who_joined_a_group(panel, operator):
    def found(words):
        entries = panel.get("/admin/audit/", {"q": words}).context["cl"].result_list
        return [(entry.name, entry.action) for entry in entries]

    cache.clear()
    operator.set_password(PASSWORD)
    operator.save()
    for name, password in (("operator", "guess"), (PASSWORD, "guess"), ("Operator", PASSWORD)):
        Client().post("/accounts/login/", {"login": name, "password": password})
    assert found("127.0.0.1") == [("operator", "signed in"), ("operator", "sign-in failed")]
    submit(panel, "/admin/groups/add/", name="Zürich", members=[operator.pk])
    assert found("Zürich") == [("operator", "changed"), ("Zürich", "created")]
