import pytest
from cryptography.fernet import Fernet
from django.core import serializers
from django.core.management import call_command

from codeact_app import tools
from codeact_app.configuration import files
from codeact_app.errors import Conflict, Invalid, SetupError
from codeact_app.models import AuditEntry, Connection, Tool
from codeact_app.storage import vault
from tests.dashboard.admin.helpers import SECRET, apply, controls, page_of, submit

pytestmark = pytest.mark.usefixtures("everything")

LOCAL = '[connections.local]\nkind = "openai"\nmodel = "other"\nendpoint = "http://127.0.0.1:{}/v1"\n'


def secrets_of(model, name):
    return vault.unseal(model.objects.get(name=name).sealed_secrets)


def test_a_secret_is_in_no_row_export_audit_entry_or_page(panel):
    rows = [*Connection.objects.all(), *Tool.objects.all(), *AuditEntry.objects.all()]
    refused = submit(panel, page_of(Connection.objects.get(name="local")), model="", api_key=SECRET)
    refund = page_of(Tool.objects.get(name="refund"))
    refused_tool = submit(panel, refund, url="nonsense", secret_headers_0_value=SECRET)
    pages = [refused, refused_tool, *(panel.get(page_of(row)) for row in rows)]
    assert {page.status_code for page in pages} == {200}
    assert SECRET not in "".join(
        [serializers.serialize("json", rows), files.export(), *(p.text for p in pages)]
    )


@pytest.mark.parametrize(
    ("model", "name", "field", "secret"),
    [(Connection, "local", "api_key", "api_key"), (Tool, "refund", "secret_headers-value", "Authorization")],
)
def test_a_refused_form_keeps_the_secret_that_was_typed(panel, model, name, field, secret):
    page = page_of(model.objects.get(name=name))
    refused = controls(panel.post(page, controls(submit(panel, page, name="a b", **{field: "typed-9c1"}))))
    assert "typed-9c1" not in str(refused)
    typed_onto = refused | {"name": name, field: refused[field][0] + "x"}
    assert "enter it again" in panel.post(page, typed_onto).text
    panel.post(page, refused | {"name": name})
    assert secrets_of(model, name)[secret] == "typed-9c1"


def test_a_secret_is_kept_until_its_destination_changes():
    apply(LOCAL.format(9))
    assert secrets_of(Connection, "local") == {"api_key": SECRET}
    with pytest.raises(Invalid, match="api_key must be given again"):
        apply(LOCAL.format(10))
    apply(LOCAL.format(10) + 'secrets_from_env = {api_key = "PLANTED"}')
    assert secrets_of(Connection, "local") == {"api_key": SECRET}
    apply(LOCAL.format(11) + 'secrets_from_env = {api_key = ""}')
    assert secrets_of(Connection, "local") == {}


@pytest.mark.parametrize(
    ("model", "name", "change"),
    [
        (Connection, "local", {"endpoint": "https://other.invalid/v1"}),
        (Connection, "azure", {"tenant_id": "other"}),
        (Tool, "refund", {"url": "https://other.invalid/orders/{id}/refund"}),
        (Tool, "refund", {"shape": "fetch", "domains-name": "other.invalid"}),
        (Tool, "orders", {"host": "other.invalid"}),
    ],
)
def test_a_form_cannot_send_a_stored_secret_elsewhere(panel, model, name, change):
    before = files.export()
    assert "must be given again" in submit(panel, page_of(model.objects.get(name=name)), **change).text
    assert files.export() == before


def test_the_log_says_that_a_secret_was_replaced_or_removed(panel):
    page = page_of(Connection.objects.get(name="local"))
    submit(panel, page, api_key="second")
    assert secrets_of(Connection, "local") == {"api_key": "second"}
    assert AuditEntry.objects.first().after["secret api_key"] == "replaced"
    submit(panel, page, remove_key="on")
    assert secrets_of(Connection, "local") == {}
    assert "secret api_key" not in AuditEntry.objects.first().after


def test_a_tool_whose_secret_is_missing_fails_by_naming_it():
    Tool.objects.update(sealed_secrets="")
    with pytest.raises(SetupError, match="Authorization is not set"):
        tools.build(Tool.objects.get(name="refund"))


def test_rotation_keeps_the_secrets_and_retires_the_old_key():
    old = Connection.objects.get(name="local").sealed_secrets
    call_command("rotate-keys")
    assert secrets_of(Connection, "local") == {"api_key": SECRET}
    assert secrets_of(Tool, "orders") == {"password": SECRET}
    with pytest.raises(SetupError):
        vault.unseal(old)


def test_rotation_by_environment_moves_to_the_first_key(settings):
    new = Fernet.generate_key().decode()
    settings.CODEACT_ENCRYPTION_KEYS, settings.CODEACT_ENCRYPTION_KEYS_FILE = [new, *vault.keys()], None
    call_command("rotate-keys")
    settings.CODEACT_ENCRYPTION_KEYS = [new]
    assert secrets_of(Connection, "local") == {"api_key": SECRET}


def test_an_unreadable_secret_stops_a_rotation_and_can_be_entered_again(panel):
    Connection.objects.filter(name="local").update(sealed_secrets="from another installation")
    with pytest.raises(Conflict, match="connection local"):
        call_command("rotate-keys")
    assert secrets_of(Tool, "orders") == {"password": SECRET}
    submit(panel, page_of(Connection.objects.get(name="local")), api_key="again")
    assert secrets_of(Connection, "local") == {"api_key": "again"}
