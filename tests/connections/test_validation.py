import pytest
from django.core.exceptions import ValidationError

from codeact_app.connections import validate
from codeact_app.models import Connection


def problems(**fields):
    try:
        validate(
            Connection(**{"kind": "openai", "endpoint": "https://models.invalid/v1", "model": "m", **fields})
        )
    except ValidationError as error:
        return {field: messages[0] for field, messages in error.message_dict.items()}
    return {}


@pytest.mark.parametrize(
    "endpoint",
    ["https://models.invalid/v1/", "http://localhost:11434/v1", "http://127.0.0.2/v1", "HTTP://[::1]:80/v1"],
)
def test_https_and_loopback_endpoints_pass(endpoint):
    assert problems(endpoint=endpoint) == {}


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"endpoint": ""}, "Enter a URL"),
        ({"endpoint": "models.invalid/v1"}, "Enter a URL"),
        ({"endpoint": "https://models.invalid:port/v1"}, "Enter a URL"),
        ({"endpoint": "https://models.invalid/v1\n"}, "Enter a URL"),
        ({"endpoint": "http://models.invalid/v1"}, "CODEACT_PLAIN_HTTP_HOSTS"),
        ({"endpoint": "http://localhost.models.invalid/v1"}, "CODEACT_PLAIN_HTTP_HOSTS"),
        ({"endpoint": "https://user:key@models.invalid/v1"}, "its own field"),
        ({"endpoint": "https://models.invalid/v1?key=1"}, "its own field"),
        ({"endpoint": "https://models.invalid/v1/chat/completions"}, "Leave /chat/completions off"),
        (
            {"endpoint": "https://models.invalid/api/projects/p/openai/v1", "kind": "foundry"},
            "Leave /openai/v1",
        ),
        ({"model": " "}, "name of the model"),
        ({"kind": "other"}, "Choose one of"),
        ({"credential": "azure-cli"}, "only an API key"),
        (
            {"endpoint": "https://r.invalid/openai/deployments/d?api-version=2024-10-21"},
            "only https://r.invalid here",
        ),
        ({"options": {"temperature": 1.0}, "kind": "anthropic"}, "not an option of this kind"),
        (
            {"tenant_id": "", "client_id": "c", "kind": "foundry", "credential": "service-principal"},
            "tenant id",
        ),
        ({"tenant_id": "--help", "kind": "foundry"}, "Use only letters"),
        ({"options": []}, "names and values"),
        ({"options": {"temprature": 1}}, "temprature is not an option. Use temperature"),
        ({"options": {"temperature": "0,2"}}, "temperature = '0,2'"),
        ({"options": {"max_tokens": 0}}, "max_tokens = 0"),
        ({"options": {"extra_body": {"store": True}}}, "store cannot be set"),
    ],
)
def test_a_fault_is_reported_on_its_field(fields, words):
    [(field, message)] = problems(**fields).items()
    assert field == next(iter(fields)) and words in message


def test_a_setting_allows_plain_http_to_a_host(settings):
    settings.CODEACT_PLAIN_HTTP_HOSTS = ["GPU.invalid"]
    assert problems(endpoint="http://gpu.invalid:8080/v1") == {}


def test_the_offline_connection_needs_nothing():
    assert problems(kind="offline", endpoint="", model="") == {}
