"""Each agent as an MCP server, for outside agents to send scripts to."""
