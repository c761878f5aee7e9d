"""Real PostgreSQL and Redis servers on free loopback ports."""

import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import pytest

# Below the range from which systems pick a port by themselves.
_PORTS = range(20_000, 32_000)
_reservations = []

quick = False  # Set by `--quick`.


def free_port():
    """A port that no other test is given, in any process, even while its server is stopped.

    Holding the UDP port of the same number is the lock, which ends with this process.
    """
    while True:
        address = ("127.0.0.1", random.SystemRandom().choice(_PORTS))
        with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as lock, socket.socket() as trial:
            lock.bind(address)
            trial.bind(address)
            _reservations.append(lock.dup())
            return address[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def skip_if_quick():
    """Whatever starts a server or a browser calls this, so a new slow test needs no mark."""
    if quick:
        pytest.skip("slow, and left out by --quick")


def missing(what, hint):
    """Skips the test, or fails it in CI, where everything must be installed."""
    stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    stop(f"{what} is not installed. {hint}")


class Service(str):
    """A server's URL. `stop()` and `start()` take the server away and bring it back on the same port."""

    def __new__(cls, url, command, is_ready, folder, **account):
        self = super().__new__(cls, url)
        self.command, self.is_ready, self.folder, self.account = command, is_ready, folder, account
        self.process = None
        return self

    def __reduce__(self):
        # Settings that hold the URL get copied; a copy is only the text.
        return str, (str(self),)

    def start(self):
        log = self.folder / "server.log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                self.command, stdout=output, stderr=output, cwd=self.folder, **self.account
            )
        deadline = time.monotonic() + 60
        while not self.is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{self.command[0]} did not start:\n{log.read_text()}")
            time.sleep(0.03)

    def stop(self):
        if self.process and self.process.poll() is None:
            # PostgreSQL's fast shutdown: SIGTERM would wait for its clients.
            self.process.send_signal(signal.SIGINT)
            self.process.wait(60)

    @contextmanager
    def running(self):
        try:
            self.start()
            yield self
        finally:
            self.stop()


def postgres_programs():
    """The folder that holds the server. Debian keeps it off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found:
        missing("PostgreSQL", "Install it with `apt install postgresql` or `brew install postgresql`.")
    return Path(found).resolve().parent


@contextmanager
def postgres():
    skip_if_quick()
    programs, port = postgres_programs(), str(free_port())
    # PostgreSQL refuses to run as root.
    account = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(prefix="codeact-postgres-") as name:
        folder = Path(name)
        if account:
            shutil.chown(folder, account["user"])
        options = "--username=codeact --auth=trust --encoding=UTF8 --locale=C.UTF-8 --no-sync"
        create = [programs / "initdb", *options.split(), "data"]
        subprocess.run(create, cwd=folder, check=True, stdout=subprocess.DEVNULL, **account)
        options = "-D data -h 127.0.0.1 -c unix_socket_directories= -c fsync=off -c max_connections=300"
        probe = [
            programs / "pg_isready",
            "-q",
            "-h",
            "127.0.0.1",
            "-p",
            port,
            "-U",
            "codeact",
            "-d",
            "postgres",
        ]
        with Service(
            f"postgresql://codeact@127.0.0.1:{port}/postgres",
            [programs / "postgres", *options.split(), "-p", port],
            lambda: subprocess.run(probe).returncode == 0,
            folder,
            **account,
        ).running() as service:
            yield service


@contextmanager
def redis():
    skip_if_quick()
    program, port = shutil.which("redis-server"), free_port()
    if not program:
        missing("Redis", "Install it with `apt install redis-server` or `brew install redis`.")

    command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with (
        tempfile.TemporaryDirectory(prefix="codeact-redis-") as name,
        Service(
            f"redis://127.0.0.1:{port}/0", command, partial(is_listening, port), Path(name)
        ).running() as service,
    ):
        yield service
