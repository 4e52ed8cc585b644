"""A developer's project on disk, and the playground started beside it."""

import json
import sys
import textwrap
from contextlib import contextmanager

from tests.support.api import Api
from tests.support.replies import chat
from tests.support.servers import ROOT, ProcessServer, wait_for, with_tables

SHOP = {
    "shop/__init__.py": "",
    "shop/store.py": 'TOTALS = {"A1": 4999}\n',
    "shop/tools.py": '''
        from .store import TOTALS

        def order_total(order_id: str) -> int:
            """Give the total of an order."""
            print("looking up", order_id)
            return TOTALS[order_id]
    ''',
}

PAGES = '''
import os, sys, time
from mcp.server.mcpserver import Context, Image, MCPServer

server = MCPServer("pages", instructions="Open a page before you read it.", log_level="CRITICAL")

@server.tool(structured_output=False)
def where() -> str:
    """Say where the pages are kept."""
    return f"kept in {os.environ.get('STAGE')}"

@server.tool(structured_output=False)
async def crawl(ctx: Context) -> str:
    """Read every page."""
    print("crawling with", os.environ.get("PAGES_KEY"), file=sys.stderr)
    await ctx.report_progress(1, 2, "half way")
    await ctx.info("found the index")
    return "done"

@server.tool()
def picture() -> Image:
    """Take a picture."""
    return Image(path="page.png")

@server.tool(structured_output=False)
async def learn(name: str, the_older_way: bool, ctx: Context) -> str:
    """Add a tool."""
    server.add_tool(lambda: "new", name=name, description="A new one.")
    await (ctx.session.send_tool_list_changed() if the_older_way else ctx.notify_tools_changed())
    return "learnt"

@server.tool()
def misbehave(how: str) -> str:
    """Crash, or hang."""
    if how == "crash":
        print("about to crash", file=sys.stderr, flush=True)
        os._exit(3)
    import signal
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    open("hanging", "w").close()
    time.sleep(600)

import warnings
warnings.simplefilter("ignore")
server.run()
'''


class Project:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)

    def write(self, files):
        for name, text in files.items():
            (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return self

    def edit(self, name, old, new):
        """As editors save: a new file takes the place of the old."""
        path = self.folder / name
        text = path.read_text()
        assert old in text
        path.with_suffix(".swp").write_text(text.replace(old, new))
        path.with_suffix(".swp").replace(path)

    def with_pages(self, **other_servers):
        """The flags for an MCP server whose script is pages.py."""
        env = {"STAGE": "production", "PAGES_KEY": "key-0123456789"}
        pages = {"command": sys.executable, "args": ["${workspaceFolder}/pages.py"], "env": env}
        self.write(
            {
                "pages.py": PAGES,
                ".vscode/mcp.json": json.dumps({"servers": {"pages": pages, **other_servers}}),
            }
        )
        return "--mcp-config", ".vscode/mcp.json"

    def playground(self, *flags, env=None):
        command = [sys.executable, ROOT / "manage.py", "serve", *flags]
        return ProcessServer(with_tables(self.folder.parent / "home"), command, env, cwd=self.folder)

    @contextmanager
    def served(self, service, *flags, env=None):
        with self.playground(*flags, env=env) as product, SourcesApi(product.url, service) as api:
            api.product = product
            wait_for(lambda: all(each["status"] != "loading" for each in api.ok("sources")["items"]), 60)
            yield api


class SourcesApi(Api):
    def named(self, name):
        [tool] = wait_for(lambda: [each for each in self.ok("tools")["items"] if each["name"] == name], 60)
        return tool

    def source(self, name=None):
        [source] = [each for each in self.ok("sources")["items"] if name in (None, each["name"])]
        return source

    def set(self, name, /, **policy):
        tool = self.named(name)
        return self.ok(f"tools/{tool['id']}", tool | policy, "PUT")

    def reading(self, *names, **policy):
        """A session in which these run without asking."""
        return self.chat(*(self.set(name, effect="read", confirm=False, **policy) for name in names))

    def result(self, name, /, **arguments):
        return self.reading(name).turn(chat((name, arguments))).results[0]
