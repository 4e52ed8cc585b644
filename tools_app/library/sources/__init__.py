"""Sources of tools: starting them, and keeping the library as they have it.

A source is a project's Python code or an MCP server. Its listing is what it offers at one moment.

1. A `Loader` (`executors/loading.py`) keeps one source running in this process, and loads it again after a save. A
   project's is in `executors/projects/`, whose `runner/` is the program on the other side; an MCP server's is in
   `executors/mcp_servers.py`.
2. `following.py` starts the loaders. It has `definitions.py` turn each listing into tools, and hands those to
   `syncing.py`, which updates the library.
3. A request first waits for the loaders of its tools, and so does a call, so neither is behind a save.

`actions.py` has what the pages and the API do with a source, and `by_url.py` the servers that are added by URL.
"""
