"""The gateway: the live page, a pose feed and MCP over HTTP, all on the client."""
