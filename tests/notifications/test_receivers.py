import json

import pytest
from asgiref.sync import async_to_sync

from codeact_app.actions import configuration
from codeact_app.configuration import SECTIONS, files
from codeact_app.errors import Invalid
from codeact_app.models import AuditEntry, Receiver
from codeact_app.notifications import courier
from codeact_app.notifications.notice import Undelivered

TOML = """[receivers.chat]
kind = "slack"
on_failed = false
agents = [
    "reporter",
]
"""


def apply(toml):
    return configuration.apply(None, files.parse(toml.encode()))


def test_a_receiver_is_exported_as_it_was_applied_but_without_its_secret(make_agent, monkeypatch):
    make_agent()
    monkeypatch.setenv("HOOK", "https://hooks.slack.com/services/T0001/B0001/hunter2")
    apply(TOML + 'secrets_from_env = { webhook_url = "HOOK" }')
    assert files.export().endswith(TOML)
    assert "hunter2" not in Receiver.objects.get().sealed_secrets
    assert [saved.action for saved in apply(TOML)] == ["unchanged"]


@pytest.mark.parametrize(
    ("table", "fault"),
    [
        ('kind = "email"', "to: It is required"),
        ('kind = "email"\nto = ["team@example.com\\rBcc: other@example.com"]', "not a plain email address"),
        ('kind = "webhook"\nurl = "ftp://example.com"', "must start with https://"),
        ('kind = "webhook"\nurl = "https://example.com/in?token=hunter2"', "the secret webhook_url"),
        ('kind = "slack"\nurl = "https://hooks.slack.com/services/T/B/hunter2"', "the secret webhook_url"),
        ('kind = "slack"\nsecrets_from_env = { webhook_url = "HOOK" }', "Slack incoming webhook"),
        ('kind = "teams"\nsecrets_from_env = { webhook_url = "HOOK" }', "Teams workflow"),
        ('kind = "teams"\nagents = ["nobody"]', "no agent named"),
    ],
)
def test_a_faulty_receiver_is_refused_without_repeating_a_secret(db, monkeypatch, table, fault):
    monkeypatch.setenv("HOOK", "https://example.com/services/T/B/hunter2")
    with pytest.raises(Invalid, match=fault) as refusal:
        apply(f"[receivers.team]\n{table}")
    assert "hunter2" not in str(refusal.value)
    assert not Receiver.objects.exists()


def test_a_webhook_s_url_with_a_key_is_kept_as_a_secret(add_receiver, hook):
    secrets = {"signing_secret": "shared", "webhook_url": f"{hook.url}/in?token=hunter2"}
    async_to_sync(courier.send_test)(add_receiver(secrets=secrets, kind="webhook"))
    assert "token=hunter2" in repr(hook.requests[0])
    assert "hunter2" not in files.export() + str([*Receiver.objects.values(), *AuditEntry.objects.values()])


def test_a_key_that_an_earlier_version_stored_in_a_url_is_not_exported(add_webhook):
    add_webhook()
    Receiver.objects.update(url="https://example.com/in?token=hunter2")
    assert "token=[secret]" in files.export()
    assert "looks like a secret" in SECTIONS["receivers"].warnings(Receiver.objects.get())[0]


def test_an_admin_saves_and_tests_a_receiver(client, admin, hook):
    client.force_login(admin)
    form = {"name": "team", "kind": "webhook", "url": hook.url, "signing_secret": "hunter2", "_test": ""}
    page = client.post("/admin/notifications/add/", form, follow=True).text
    assert "The test notification was sent." in page
    assert "hunter2" not in page
    assert json.loads(hook.requests[0].body)["event"] == "test"


def test_a_receiver_whose_test_failed_needs_attention_until_one_succeeds(client, admin, hook, add_webhook):
    client.force_login(admin)
    receiver = add_webhook()
    hook.statuses.append(500)
    with pytest.raises(Undelivered):
        async_to_sync(courier.send_test)(receiver)
    assert "Needs attention" in client.get("/admin/notifications/").text
    async_to_sync(courier.send_test)(receiver)
    assert "Needs attention" not in client.get("/admin/notifications/").text
