"""Asking MCP servers for their tools, for logs that have only names."""
