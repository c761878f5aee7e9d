import email
import email.policy
import socketserver
import threading

import pytest

from tests.support.recorder import recorder


@pytest.fixture
def add_receiver(transactional_db):
    from codeact_app.actions import configuration
    from codeact_app.configuration import SECTIONS, Entry

    def add(name="team", secrets=None, **table):
        return configuration.save(None, Entry(SECTIONS["receivers"], name, table, secrets or {})).row

    return add


@pytest.fixture
def hook(settings):
    settings.CODEACT_PRIVATE_HOSTS = ["127.0.0.1"]
    settings.CODEACT_PUBLIC_URL = "https://codeact.example.com"
    with recorder() as server:
        yield server


@pytest.fixture
def add_webhook(add_receiver, hook):
    def add(name="team", url=None, **table):
        return add_receiver(name, {"signing_secret": "shared"}, kind="webhook", url=url or hook.url, **table)

    return add


@pytest.fixture
def mailbox(settings):
    """The messages that a loopback SMTP server has taken. It has no mailbox named `gone`."""
    messages = []

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 ready\r\n")
            for line in self.rfile:
                if line.upper().startswith(b"RCPT TO:<GONE@"):
                    self.wfile.write(b"550 5.1.1 No such user\r\n")
                    continue
                if line.upper().startswith(b"DATA"):
                    self.wfile.write(b"354 go on\r\n")
                    data = b"".join(iter(self.rfile.readline, b".\r\n"))
                    messages.append(email.message_from_bytes(data, policy=email.policy.default))
                self.wfile.write(b"250 ok\r\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        settings.CODEACT_SMTP = {"host": "127.0.0.1", "port": server.server_address[1]}
        settings.CODEACT_EMAIL_FROM = "codeact@example.com"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield messages
        server.shutdown()
