"""What to paste into the common MCP clients, so that they send their scripts to one agent."""

import json

from codeact_app.runtime import links


def for_agent(name: str) -> dict[str, str]:
    url = links.absolute(f"/mcp/{name}/")
    prompt = {"id": "codeact-token", "type": "promptString", "description": "MCP token", "password": True}
    in_vs_code = {"type": "http", "url": url, "headers": {"Authorization": "Bearer ${input:codeact-token}"}}
    in_cursor = {"url": url, "headers": {"Authorization": "Bearer ${env:CODEACT_TOKEN}"}}
    return {
        "Claude Code": (
            f'claude mcp add --transport http {name} {url} --header "Authorization: Bearer $CODEACT_TOKEN"'
        ),
        "Copilot in VS Code (.vscode/mcp.json)": json.dumps(
            {"inputs": [prompt], "servers": {name: in_vs_code}}, indent=2
        ),
        "Cursor (.cursor/mcp.json)": json.dumps({"mcpServers": {name: in_cursor}}, indent=2),
        "Agent Framework": (
            f'MCPStreamableHTTPTool(\n    name="{name}",\n    url="{url}",\n'
            '    static_headers={"Authorization": f"Bearer {token}"},\n)'
        ),
    }
