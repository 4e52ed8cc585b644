"""A real MCP server, built with the SDK. Run as a script, it speaks over stdio."""

import os

from mcp.server.mcpserver import Context, MCPServer
from mcp.types import ToolAnnotations


def build():
    server, notes = MCPServer("notes", log_level="CRITICAL"), []

    @server.tool(name="notes.add", annotations=ToolAnnotations(read_only_hint=False))
    def add(text: str) -> int:
        """Keep a note."""
        notes.append(text)
        return len(notes)

    @server.tool(annotations=ToolAnnotations(read_only_hint=True), structured_output=False)
    def whoami(context: Context) -> str:
        """Repeat the credential."""
        request = context.request_context.request
        return "You are " + (request.headers["authorization"] if request else os.environ["NOTES_KEY"])

    @server.tool()
    def fail() -> str:
        """Always fail."""
        raise ValueError("no")

    return server


if __name__ == "__main__":
    build().run()
