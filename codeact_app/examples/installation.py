import logging
import os
import shutil
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from filelock import FileLock

from codeact_app.configuration import built_in
from codeact_app.connections import validate
from codeact_app.connections.offline.examples import SCRIPTS
from codeact_app.errors import SetupError
from codeact_app.models import Agent, ApprovalMode, Connection, Mount, Tool

logger = logging.getLogger(__name__)

_CHANGING_TOOLS = ("send_email", "sample_refund")
_TOOLS = ("compute", "fetch_data", *_CHANGING_TOOLS)
_INSTRUCTIONS = (
    "You are a careful analyst. Work things out by running code, and report only what it really returned. "
    "Uploads are in /input and sample sales data is in /sales. Write files for the user to /output."
)


def install() -> None:
    """Adds the examples and built-in tools once, so deleted ones stay deleted. Keeps FOUNDRY_* current."""
    folder = settings.CODEACT_DATA_DIR / "examples"
    folder.mkdir(exist_ok=True)
    marker, has_built_ins = folder / ".installed", folder / ".built-in-tools"
    with FileLock(folder / ".lock"):  # Several servers may start at once.
        if not (folder / "sales").exists():
            shutil.copytree(Path(__file__).parent / "sales", folder / "sales")
        with transaction.atomic():
            foundry = foundry_from_environment()
            if (
                foundry
                and not Connection.objects.filter(
                    pk=foundry.pk, endpoint=foundry.endpoint, model=foundry.model
                ).exists()
            ):
                foundry.save()
            if not (marker.exists() and has_built_ins.exists()):
                built_in.add_tools()
            if not marker.exists():
                _add_examples(foundry)
        marker.touch()
        has_built_ins.touch()


def foundry_from_environment() -> Connection | None:
    """The connection as the variables describe it, checked but not saved."""
    endpoint, model = (
        os.environ.get(name, "").strip() for name in ("FOUNDRY_PROJECT_ENDPOINT", "FOUNDRY_MODEL")
    )
    if not (endpoint and model):
        if endpoint or model:
            logger.warning("Set both FOUNDRY_PROJECT_ENDPOINT and FOUNDRY_MODEL to get a Foundry connection.")
        return None
    kind, credential = Connection.Kind.FOUNDRY, Connection.Credential.AZURE_CLI
    connection = Connection.objects.filter(name="foundry").first()
    connection = connection or Connection(name="foundry", kind=kind, credential=credential)
    if connection.kind != kind or connection.credential not in (credential, ""):
        logger.warning('FOUNDRY_* is ignored: the connection "foundry" has another kind or credential.')
        return None
    if (connection.endpoint, connection.model) != (endpoint, model):
        connection.endpoint, connection.model = endpoint, model
        try:
            validate(connection)
        except ValidationError as error:
            raise SetupError(f"FOUNDRY_PROJECT_ENDPOINT cannot be used. {error.messages[0]}") from None
    return connection


def _add_examples(foundry: Connection | None) -> None:
    """Leaves alone whatever was applied before the first start."""
    offline, _ = Connection.objects.get_or_create(name="offline", defaults={"kind": Connection.Kind.OFFLINE})
    agent, created = Agent.objects.get_or_create(
        name="example",
        defaults={
            "description": "Sample tools, a sales folder and refunds and emails that ask first.",
            "connection": foundry or offline,
            "instructions": _INSTRUCTIONS,
            "example_prompts": list(SCRIPTS),
        },
    )
    if not created:
        return
    built_in.give_to(agent)
    for name in _TOOLS:
        config, read_only = {"function": f"codeact_app.examples.tools:{name}"}, name not in _CHANGING_TOOLS
        mode = ApprovalMode.NEVER if read_only else ApprovalMode.ALWAYS
        tool, _ = Tool.objects.get_or_create(
            name=name,
            defaults={
                "kind": Tool.Kind.PYTHON,
                "config": config,
                "approval_mode": mode,
                "read_only": read_only,
            },
        )
        if tool.config == config:
            agent.tools.add(tool)
    mount, _ = Mount.objects.get_or_create(
        name="example-sales", defaults={"host_path": "examples/sales", "mount_path": "/sales"}
    )
    agent.mounts.add(mount)
