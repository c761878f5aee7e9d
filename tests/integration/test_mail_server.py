"""aiosmtpd as a provider's mail server: it takes nothing before TLS and a sign-in."""

import email
import email.policy
from contextlib import contextmanager
from types import SimpleNamespace
from urllib.parse import quote

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from codeact_app.notifications import mail
from codeact_app.notifications.notice import Notice, Undelivered
from dashboard.settings import mail as mail_settings
from tests.support import services
from tests.support.authority import Authority
from tests.support.desk import fenced
from tests.support.rest import wait_for
from tests.support.site import Site

pytestmark = pytest.mark.filterwarnings("ignore:Requiring AUTH while not requiring TLS")

USER, PASSWORD = "codeact@example.com", "p@ss:w/rd#%"
NOTICE = Notice("test.1", "test", "A test", "It works.", "https://codeact.example.com/inbox/")


@contextmanager
def mail_server(tls, scheme="smtp+tls", password=PASSWORD):
    """Gives the `url` to sign in with this password, and the `sign_ins` and `messages` that arrived."""
    seen = SimpleNamespace(sign_ins=[], messages=[])

    def authenticate(server, session, envelope, mechanism, given):
        seen.sign_ins.append(given.login)
        return AuthResult(success=given == (USER.encode(), PASSWORD.encode()), handled=False)

    class Mailbox:
        async def handle_DATA(self, server, session, envelope):
            seen.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    if scheme == "smtp+tls":
        security = {"tls_context": tls, "require_starttls": bool(tls), "auth_require_tls": bool(tls)}
    else:
        security = {"ssl_context": tls, "auth_require_tls": False}  # It knows only of STARTTLS.
    port = services.free_port()
    server = Controller(
        Mailbox(),
        "127.0.0.1",
        port,
        server_hostname="localhost",
        ready_timeout=60,
        authenticator=authenticate,
        auth_required=True,
        **security,
    )
    seen.url = f"{scheme}://{quote(USER, safe='')}:{quote(password, safe='')}@localhost:{port}"
    server.start()
    try:
        yield seen
    finally:
        server.stop()


@pytest.fixture
def send(settings, monkeypatch, authority):
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    monkeypatch.setattr(mail_settings, "CODEACT_EMAIL_FROM", USER)
    settings.CODEACT_EMAIL_FROM = USER

    def send(server):
        settings.CODEACT_SMTP = mail_settings._smtp(server.url)
        mail.send(["team@example.com"], NOTICE)

    return send


def test_a_waiting_request_is_mailed_after_starttls_and_a_sign_in(tmp_path, authority):
    with mail_server(authority.server("localhost")) as server:
        env = {"CODEACT_EMAIL_URL": server.url, "CODEACT_EMAIL_FROM": f"CodeAct <{USER}>"}
        with Site(tmp_path, SSL_CERT_FILE=authority.file, **env) as site:
            site.apply('[receivers.team]\nkind = "email"\nto = ["team@example.com"]')
            site.serve()
            operator = site.person("operator")
            approval = operator.next_approval(operator.ask("example", fenced("6 * 7")))
            (message,) = wait_for(lambda: server.messages, "the mail")
    assert (message["From"], message["To"]) == (f"CodeAct <{USER}>", "team@example.com")
    assert f"{site.url}/approvals/{approval['id']}/" in message.get_content()


def test_tls_from_the_first_byte(send, authority):
    with mail_server(authority.server("localhost"), "smtp+ssl") as server:
        send(server)
    assert [message["Subject"] for message in server.messages] == [NOTICE.headline]


def test_a_wrong_password_is_named_and_not_repeated(send, authority):
    with (
        mail_server(authority.server("localhost"), password="mistyped") as server,
        pytest.raises(Undelivered, match=r"535 .* credentials invalid") as failure,
    ):
        send(server)
    assert "mistyped" not in str(failure.value) and not server.messages


@pytest.mark.parametrize("fault", ["another name", "another authority", "no STARTTLS"])
def test_a_server_that_cannot_prove_itself_never_gets_the_password(send, authority, tmp_path, fault):
    tls, said = {
        "another name": (authority.server("mail.example.com"), "certificate"),
        "another authority": (Authority(tmp_path).server("localhost"), "certificate"),
        "no STARTTLS": (None, "STARTTLS"),
    }[fault]
    with mail_server(tls) as server, pytest.raises(Undelivered, match=said):
        send(server)
    assert not server.sign_ins
