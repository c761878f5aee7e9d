from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from typing import Any

from django.conf import settings
from django.core.management import CommandParser
from filelock import FileLock, Timeout

from codeact_app.actions.people import first_admin_link
from codeact_app.errors import SetupError
from codeact_app.examples import installation
from codeact_app.runtime import dispatch, links
from dashboard.asgi import application
from dashboard.management.base import PlainCommand
from dashboard.operations import isolation, process
from dashboard.server.listener import listen, local_url
from dashboard.server.web import WebServer


class Command(PlainCommand):
    help = "Serve the site; on SQLite, run the agents too."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--host", default="127.0.0.1", help="0.0.0.0 for all addresses (default: %(default)s)"
        )
        parser.add_argument(
            "--port", default=8000, type=int, help="0 for any free one (default: %(default)s)"
        )

    def handle(self, host: str, port: int, **options: Any) -> None:
        run_agents = not dispatch.current().separate_workers
        with _only_server() if run_agents else nullcontext(), listen(host, port) as listener:
            address = local_url(listener)
            links.remember_address(address)
            lines = [f"CodeAct Dashboard is at {links.absolute('/')}"]
            if settings.CODEACT_PUBLIC_URL:
                lines[0] += f" (listening on {address})"
            lines.append(f"Data folder: {settings.CODEACT_DATA_DIR}")
            lines.append(f"Sandboxes: {isolation.describe()}")
            if path := first_admin_link():
                lines.append(f"Create the first admin with this one-time link: {links.absolute(path)}")
            installation.install()
            process.prepare(run_agents)
            # A fault in the pages stops the start, and not each request.
            import_module(settings.ROOT_URLCONF)
            server = WebServer(application, listener)
            server.run_during(self._serve(server, run_agents, "\n".join(lines)))

    async def _serve(self, server: WebServer, run_agents: bool, greeting: str) -> None:
        async with process.background_work(run_agents) as asked_to_stop:
            server.accept()
            self.stdout.write(greeting)
            self.stdout.flush()
            await asked_to_stop.wait()
            server.stop_accepting()
        await server.close()


def _only_server() -> AbstractContextManager[Any]:
    """A server that runs the agents takes over every unfinished run, so there can be just one."""
    try:
        return FileLock(settings.CODEACT_DATA_DIR / "serve.lock").acquire(blocking=False)
    except Timeout:
        raise SetupError(
            f"Another `codeact serve` is already using {settings.CODEACT_DATA_DIR}. Stop it, give this one "
            "its own CODEACT_DATA_DIR, or set DATABASE_URL and REDIS_URL to run several."
        ) from None
