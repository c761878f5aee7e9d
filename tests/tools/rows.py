"""Unsaved tool rows, and ways to call them."""

import pytest
from django.core.exceptions import ValidationError

from codeact_app import tools
from codeact_app.models import Tool
from codeact_app.monty import Allow, MontyExecuteCodeTool, ToolError
from codeact_app.storage import vault
from tests.monty.recorder import Recorder

CORE = "planted7Zq9"  # Survives every escaping of SECRET but Base64.
SECRET = f'{CORE}/+="k&y~end'
SHOP = """
CREATE TABLE orders (id integer, customer text, amount numeric, day date);
INSERT INTO orders VALUES (1, 'north', 10.5, '2026-01-05'), (2, 'south', 20, '2026-02-05'),
                          (3, 'north', 30, '2026-03-05')
"""


def row(kind, secrets=None, **keys):
    columns = (
        "name",
        "description",
        "timeout_seconds",
        "max_result_bytes",
        "approval_mode",
        "read_only",
        "credential",
    )
    fields = {"name": "it", **{key: keys.pop(key) for key in columns if key in keys}}
    return Tool(kind=kind, config=keys, sealed_secrets=vault.seal(secrets or {}), **fields)


async def call(tool, function="it", /, **arguments):
    return await tools.try_call(tool, function, arguments)


async def refusal(tool, function="it", /, **arguments):
    with pytest.raises(ToolError) as caught:
        await call(tool, function, **arguments)
    return str(caught.value)


async def script(code, *rows):
    """What the model is told after the code has run in the sandbox."""
    sandbox = MontyExecuteCodeTool(tools=[function for each in rows for function in tools.build(each)])
    contents = await sandbox.invoke(arguments={"code": code})
    return "\n".join(content.text for content in contents).strip()


def faults(tool):
    with pytest.raises(ValidationError) as caught:
        tools.validate(tool)
    return {key: " ".join(messages) for key, messages in caught.value.message_dict.items()}


async def outcome_of(code, tool, key=None):
    """The result of a script's one call, as its supervisor hears of it."""
    recorder = Recorder(calls=lambda call: Allow(key=key))
    await MontyExecuteCodeTool(tools=tools.build(tool)).execute(code, recorder)
    [(_, result)] = recorder.finished
    return result
