"""What a script gets for a repeat that is skipped."""

import asyncio
from typing import Any

from codeact_app.effects import repeats
from codeact_app.effects.repeats import Earlier
from codeact_app.monty import HostCall
from codeact_app.runtime.database import db
from codeact_app.worker.steps import RunScript


async def earlier_result(step: RunScript, call: HostCall, earlier: Earlier) -> Any:
    result = await db(repeats.result_of, earlier)
    if result is not repeats.LOST:
        return result
    # A bare None would stop `result["id"]` at this call each time that the script is sent again.
    return await asyncio.to_thread(step.sandbox.tool.blank_result, step.execution.code, call)
