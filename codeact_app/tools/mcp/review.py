"""What a server offers now, against what an admin has enabled."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from codeact_app.errors import SetupError
from codeact_app.models import Tool
from codeact_app.monty.errors import ToolError
from codeact_app.tools.kind import Spec
from codeact_app.tools.mcp.config import Config, ReviewedTool, check
from codeact_app.tools.scrubbing import over_logs


@dataclass(frozen=True)
class Offer:
    tool: ReviewedTool
    state: Literal["enabled", "off", "changed", "gone"]
    reviewed: ReviewedTool | None = None
    read_only_hint: bool = False  # The server's own claim.


async def discover(row: Tool) -> list[Offer]:
    """Asks the server, and changes nothing. Raises SetupError."""
    from codeact_app.tools.mcp import session  # The SDK is slow to import.

    config, spec = Config.model_validate(row.config), Spec.of(row)
    check(config)
    try:
        with over_logs(spec.scrubber):
            async with asyncio.timeout(spec.timeout_seconds), session.connected(spec, config) as client:
                current = await session.offered(client, spec)
    except TimeoutError:
        raise SetupError(f"The MCP server did not answer within {spec.timeout_seconds:g} s.") from None
    except ToolError as error:
        raise SetupError(spec.scrubber().text(str(error))) from None
    enabled = {tool.name: tool for tool in config.tools}
    offers = []
    for tool, read_only in current:
        reviewed = enabled.pop(tool.name, None)
        unchanged = reviewed is not None and reviewed.fingerprint == tool.fingerprint
        offers.append(
            Offer(tool, "enabled" if unchanged else "changed" if reviewed else "off", reviewed, read_only)
        )
    return offers + [Offer(tool, "gone", tool) for tool in enabled.values()]


def enable(row: Tool, offers: Sequence[Offer], fingerprints: Collection[str]) -> dict[str, Any]:
    """The row's configuration with just these tools on. One that changed since it was shown stays off."""
    chosen = [
        offer.tool for offer in offers if offer.state != "gone" and offer.tool.fingerprint in fingerprints
    ]
    return {**row.config, "tools": [tool.model_dump(exclude_defaults=True) for tool in chosen]}
