"""A whole installation in real processes, driven from outside as a program would drive it.

with Site(tmp_path) as site:      # or Site(tmp_path, DATABASE_URL=..., REDIS_URL=...)
    site.apply(toml)
    web = site.serve()            # and site.worker(), on PostgreSQL
    operator = site.person("operator")
    run = operator.ask("agent", prompt)
    operator.decide(operator.next_approval(run))
    web.kill(); web.start()       # the port stays the same
"""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import httpx2
import psutil

from tests.support.rest import Client, wait_for
from tests.support.services import free_port, skip_if_quick

ROOT = Path(__file__).resolve().parents[2]
_COMMAND = [sys.executable, "-c", "import sys; from dashboard.cli import main; sys.exit(main())"]
_NOT_INHERITED = ("CODEACT_", "FOUNDRY_", "DJANGO_", "DATABASE_URL", "REDIS_URL")


class Process:
    """One `codeact serve` or `codeact worker`. Its log keeps growing across restarts."""

    def __init__(self, site, arguments, url=None):
        self.site, self.arguments, self.url = site, arguments, url
        self._log = site.folder / f"{arguments[0]}-{len(site.processes)}.log"
        self._popen = None
        self._children = []

    @property
    def pid(self):
        return self._popen.pid

    @property
    def alive(self):
        return self._popen is not None and self._popen.poll() is None

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def start(self, wait=True):
        with self._log.open("ab") as log:
            self._log_start = log.tell()
            self._popen = subprocess.Popen(
                [*_COMMAND, *self.arguments],
                env=self.site.env,
                cwd=self.site.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        if wait:
            wait_for(self._is_ready, f"codeact {self.arguments[0]} to start", timeout=120)
        return self

    def _is_ready(self):
        assert self.alive, f"codeact {self.arguments[0]} exited:\n{self.log}"
        if not self.url:
            return b"ready" in self._log.read_bytes()[self._log_start :]
        with contextlib.suppress(httpx2.TransportError):
            return httpx2.get(f"{self.url}/healthz", trust_env=False, verify=False).is_success
        return False

    def signal(self, number):
        self._popen.send_signal(number)

    def kill(self):
        """`kill -9`, of this process alone."""
        if self.alive:
            self._children += psutil.Process(self.pid).children(recursive=True)
        self._popen.kill()
        self._popen.wait()

    def stop(self, timeout=60):
        """A normal stop. Returns the exit status."""
        self._popen.terminate()
        return self._popen.wait(timeout)

    def destroy(self):
        """Also ends the sandboxes that a kill left behind."""
        self.kill()
        for child in self._children:
            with contextlib.suppress(psutil.NoSuchProcess):  # Also raised if its pid was reused.
                child.kill()


class Site:
    def __init__(self, folder, **env):
        skip_if_quick()
        self.folder = Path(folder)
        self.data = self.folder / "data"
        self.folder.mkdir(parents=True, exist_ok=True)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
        own = {"CODEACT_DATA_DIR": self.data, "PYTHONPATH": ROOT, "PYTHONUNBUFFERED": 1, **env}
        self.env = inherited | {name: str(value) for name, value in own.items()}
        self.processes = []
        self._clients = []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for client in self._clients:
            client.close()
        for process in self.processes:
            process.destroy()

    @property
    def url(self):
        """The first server's."""
        return next(process.url for process in self.processes if process.url)

    @property
    def logs(self):
        return "\n".join(process.log for process in self.processes)

    def command(self, *arguments, check=True):
        """Runs `codeact ...` to its end."""
        done = subprocess.run(
            [*_COMMAND, *map(str, arguments)], env=self.env, cwd=self.folder, capture_output=True, text=True
        )
        assert not (check and done.returncode), f"codeact {arguments[0]} failed:\n{done.stderr}"
        return done

    def apply(self, toml):
        path = self.folder / "configuration.toml"
        path.write_text(toml)
        return self.command("apply", path)

    def serve(self, wait=True):
        port = free_port()
        return self._start(Process(self, ["serve", "--port", str(port)], f"http://127.0.0.1:{port}"), wait)

    def worker(self, wait=True):
        return self._start(Process(self, ["worker"]), wait)

    def _start(self, process, wait):
        self.processes.append(process)
        return process.start(wait)

    def token(self, name, role="operator"):
        """Adds a person, and returns an API token of theirs."""
        self.command("user", "add", name, "--role", role)
        return self.command("token", "create", name).stdout.strip()

    def client(self, token, server=None):
        self._clients.append(Client(server.url if server else self.url, token))
        return self._clients[-1]

    def person(self, name, role="operator"):
        """Adds a person, and returns a client of the first server that acts as them."""
        return self.client(self.token(name, role))
