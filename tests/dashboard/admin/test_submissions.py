"""The edges of sending a form twice. test_sent_twice.py goes through every form."""

import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import connection
from django.test import Client

from codeact_app.actions import people
from codeact_app.models import ApiToken, Submission
from dashboard.web import submissions
from tests.dashboard.admin.helpers import controls

TOKENS = "/accounts/profile/tokens/"


def drawn(client):
    return {"csrfmiddlewaretoken": controls(client.get("/accounts/profile/"))["csrfmiddlewaretoken"]}


def test_a_second_sending_waits_for_the_reply_to_the_first(panel, admin, monkeypatch):
    form, second_waits, create = drawn(panel), threading.Event(), people.create_token
    monkeypatch.setattr(submissions, "sleep", lambda seconds: second_waits.set())
    monkeypatch.setattr(people, "create_token", lambda *a, **k: second_waits.wait(30) and create(*a, **k))

    def send(_):
        client = Client()
        client.cookies = panel.cookies
        try:
            return client.post(TOKENS, form).text
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(send, range(2))
    assert first == second and "Your new token" in first and ApiToken.objects.count() == 1


def test_the_same_values_from_a_new_page_are_a_new_request(panel):
    for _ in range(2):
        panel.post(TOKENS, drawn(panel))
    assert ApiToken.objects.count() == 2


def test_a_token_is_not_readable_from_the_kept_reply_and_is_not_shown_later(panel, monkeypatch):
    form = drawn(panel)
    token = panel.post(TOKENS, form).context["new_token"]
    assert token not in str(Submission.objects.values())
    monkeypatch.setattr(submissions, "REPLAY_SECONDS", -1)
    late = panel.post(TOKENS, form)
    assert late.status_code == 409 and token not in late.text and ApiToken.objects.count() == 1


def test_a_sending_that_the_server_died_on_is_not_repeated(panel, monkeypatch):
    form = drawn(panel)
    panel.post(TOKENS, form)
    Submission.objects.update(sealed_reply="")
    monkeypatch.setattr(submissions, "WAIT_SECONDS", 0)
    assert "may or may not" in panel.post(TOKENS, form).text and ApiToken.objects.count() == 1


def test_a_refused_form_is_judged_again(panel, admin, operator):
    form = controls(panel.get(f"/admin/people/{admin.pk}/")) | {"role": "viewer"}
    assert "last admin" in panel.post(f"/admin/people/{admin.pk}/", form).text
    operator.role = "admin"
    people.save_person(None, operator)
    assert panel.post(f"/admin/people/{admin.pk}/", form).status_code == 302


def test_the_message_of_a_lost_reply_is_shown_once(panel):
    form = controls(panel.get("/admin/groups/add/")) | {"name": "finance"}
    for lost in (False, True):
        panel.post("/admin/groups/add/", form)
        if lost:
            del panel.cookies["messages"]
        assert panel.post("/admin/groups/add/", form, follow=True).text.count("finance is saved") == 1
