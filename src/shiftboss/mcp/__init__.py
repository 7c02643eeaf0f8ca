"""The MCP server, generated from the action registry."""
