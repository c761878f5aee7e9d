import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth import get_user
from django.contrib.auth.models import Group
from django.core.cache import cache
from django.core.management import call_command
from django.db import connection
from django.test import Client

from codeact_app.access.tokens import user_for_token
from codeact_app.actions import people
from codeact_app.errors import Conflict, Invalid, NotFound, NotPermitted
from codeact_app.models import ApiToken, AuditEntry, User
from tests.dashboard.admin.helpers import PASSWORD, page_of, submit

NEW = {"password": PASSWORD, "again": PASSWORD}


@pytest.fixture(autouse=True)
def no_earlier_attempts(transactional_db):
    cache.clear()


def with_password(person):
    person.set_password(PASSWORD)
    person.save()
    return person


def sign_in(name, password=PASSWORD, address="127.0.0.1", **fields):
    client = Client(REMOTE_ADDR=address)
    return client, client.post("/accounts/login/", {"login": name, "password": password, **fields})


def test_the_first_admin_link_works_once(client):
    link = people.first_admin_link()
    assert (
        "too common" in client.post(link, {"username": "a", "password": "password", "again": "password"}).text
    )
    assert client.get(link[:-3] + "/").status_code == 404
    client.post(link, {"username": "admin", **NEW})
    assert get_user(client).role == "admin" and people.first_admin_link() is None
    User.objects.all().delete()
    assert Client().post(link, {"username": "second", **NEW}).status_code == 404


def test_of_two_who_open_first_admin_links_together_one_becomes_admin():
    def claim(attempt):
        number, link = attempt
        try:
            return people.create_first_admin(link.split("/")[-2], f"admin{number}", PASSWORD)
        except NotFound:
            return None
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        winners = list(
            filter(None, pool.map(claim, enumerate([people.first_admin_link() for _ in range(4)])))
        )
    assert list(User.objects.all()) == winners and len(winners) == 1


def test_the_first_admin_link_expires(client, monkeypatch):
    link = people.first_admin_link()
    monkeypatch.setattr(people, "FIRST_ADMIN_LINK_SECONDS", -1)
    assert client.get(link).status_code == 404


def test_the_commands_add_a_person_and_make_their_token(client, capsys):
    call_command("user", "add", "operator", "--role", "operator")
    link = re.search(r"/accounts/\S+", capsys.readouterr().out)[0]
    call_command("token", "create", "Operator")
    token = capsys.readouterr().out.strip()
    assert user_for_token(token).role == "operator" and token not in str(ApiToken.objects.values())
    client.post(link, NEW)
    assert get_user(client).username == "operator"
    assert Client().post(link, NEW).status_code == 404
    with pytest.raises(Invalid, match="already"):
        call_command("user", "add", "OPERATOR", "--role", "admin")


def test_an_admin_who_cannot_sign_in_yet_does_not_count():
    call_command("user", "add", "admin", "--role", "admin")
    assert people.first_admin_link()


def test_a_new_password_link_voids_the_last(panel, client):
    first = submit(panel, "/admin/people/add/", username="viewer", role="viewer").context["link"]
    second = panel.post(page_of(User.objects.get(username="viewer")) + "link/").context["link"]
    assert (client.get(first).status_code, client.get(second).status_code) == (404, 200)
    assert second.split("/")[-2] not in str(AuditEntry.objects.values())


def test_the_last_admin_stays(panel, admin, operator):
    for change in ({"role": "operator"}, {"is_active": ""}):
        assert "is the last admin" in submit(panel, page_of(admin), **change).text
    assert panel.post(page_of(admin) + "delete/").status_code == 409
    submit(panel, page_of(operator), role="admin")
    submit(panel, page_of(admin), role="viewer")
    assert panel.get("/admin/").status_code == 403
    with pytest.raises(Conflict):
        people.delete_person(None, operator)


def test_group_members_are_changed_and_logged(panel, operator, viewer):
    submit(panel, "/admin/groups/add/", name="finance", members=[operator.pk])
    group = Group.objects.get()
    submit(panel, page_of(group), members=[viewer.pk])
    assert list(group.members.all()) == [viewer]
    assert {one.name: one.after["groups"] for one in AuditEntry.objects.all()[:2]} == {
        "operator": [],
        "viewer": ["finance"],
    }


def test_people_manage_their_own_tokens_and_an_admin_any(client, panel, viewer, operator):
    client.force_login(viewer)
    first, second = (client.post("/accounts/profile/tokens/").context["new_token"] for _ in range(2))
    assert first not in client.get("/accounts/profile/").text
    one, other = ApiToken.objects.order_by("id")
    with pytest.raises(NotPermitted):
        people.revoke_token(operator, one)
    client.post(f"/accounts/profile/tokens/{one.pk}/revoke/")
    assert (user_for_token(first), user_for_token(second)) == (None, viewer)
    panel.post(page_of(other))
    assert user_for_token(second) is None


def test_changing_a_password_needs_the_old_one_and_signs_other_browsers_out(operator):
    with_password(operator)
    (here, _), (there, _) = sign_in("operator"), sign_in("operator")
    new = {"password": "another pass phrase", "again": "another pass phrase"}
    assert "not your current" in here.post("/accounts/profile/password/", {"current": "guess", **new}).text
    here.post("/accounts/profile/password/", {"current": PASSWORD, **new})
    assert get_user(here) == operator and not get_user(there).is_authenticated


def test_signing_in_leads_only_to_pages_of_this_site(operator):
    with_password(operator)
    assert sign_in("Operator", next="/inbox/")[1].url == "/inbox/"
    assert sign_in("operator", next="https://elsewhere.invalid/")[1].url == "/"


def test_an_inactive_person_cannot_sign_in(operator):
    operator.is_active = False
    client, response = sign_in(with_password(operator).username)
    assert "switched off" in response.text and not get_user(client).is_authenticated


def test_a_person_with_no_role_can_sign_out(client):
    client.force_login(User.objects.create(username="newcomer"))
    client.post("/accounts/logout/")
    assert not get_user(client).is_authenticated


def test_guessing_one_password_is_stopped_from_any_address(operator, teammate):
    with_password(operator), with_password(teammate)
    for number, name in enumerate(["operator", "OPERATOR", "Operator", "ｏperator", " operator"]):
        assert "is wrong" in sign_in(name, "guess", f"127.0.0.{number + 2}")[1].text
    assert "Too many failed attempts" in sign_in("operator")[1].text
    assert sign_in("teammate")[1].status_code == 302


def test_guessing_at_many_names_is_stopped_for_that_address(operator):
    with_password(operator)
    for number in range(20):
        sign_in(f"name{number}", "guess")
    assert "Too many failed attempts" in sign_in("operator")[1].text
    assert sign_in("operator", address="127.0.0.2")[1].status_code == 302


def test_the_admin_panel_has_no_sign_in_of_its_own(admin, client):
    response = client.post("/admin/login/", {"username": with_password(admin).username, "password": PASSWORD})
    assert response.url == "/accounts/login/?next=/admin/" and not get_user(client).is_authenticated
