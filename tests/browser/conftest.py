import os
import shutil
from contextlib import ExitStack
from functools import cache

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.servers import ReusedServer

# The headless shell is the same engine without a window of its own to draw, and costs much less for each page.
NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
# Chromium would otherwise call home.
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


# Playwright can click sooner than a page's scripts have started, which no person does. This makes it wait.
NO_EARLY_CLICKS = """{
  const sheet = new CSSStyleSheet();
  sheet.replaceSync("body * { pointer-events: none !important }");
  document.adoptedStyleSheets = [sheet];
  document.addEventListener("DOMContentLoaded", () => (document.adoptedStyleSheets = []));
}"""


@pytest.fixture(scope="package")
def browser():
    path = next(filter(None, map(shutil.which, NAMES)), None)
    if not path:
        advice = "Browser tests need Chromium on PATH: `apt install chromium`, or https://www.chromium.org."
        (pytest.fail if os.environ.get("CI") else pytest.skip)(advice)
    expect.set_options(timeout=15_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture(scope="package")
def reused_servers(tmp_path_factory):
    """Gives the one server that has these flags and variables."""
    with ExitStack() as servers:

        @cache
        def server(*flags, **env):
            return servers.enter_context(ReusedServer(tmp_path_factory.mktemp("home"), flags, env))

        yield server


@pytest.fixture
def product(request, reused_servers):
    """A server with a new database. The mark `serve` gives it flags and variables."""
    mark = request.node.get_closest_marker("serve", pytest.mark.serve.mark)
    server = reused_servers(*mark.args, **mark.kwargs)
    yield server
    server.reset()


@pytest.fixture
def new_context(browser, product):
    """Makes a browser's profile. It is signed in as the host, unless it says otherwise or the server is shared.

    Fails the test on any script error or breach of the content security policy.
    """
    faults = []
    with ExitStack() as contexts:

        def new_context(width, height, is_host="--shared" not in product.command, **options):
            size = {"width": width, "height": height}
            context = contexts.enter_context(
                browser.new_context(base_url=product.url, viewport=size, **options)
            )
            context.set_default_timeout(15_000)
            context.add_init_script(NO_EARLY_CLICKS)
            context.on("weberror", lambda error: faults.append(error.error))
            context.on(
                "console", lambda entry: "Content Security Policy" in entry.text and faults.append(entry.text)
            )
            if is_host:
                context.request.get(product.sign_in_link, max_redirects=0)
            return context

        yield new_context
    assert faults == []


@pytest.fixture
def context(new_context):
    return new_context(1440, 900)


@pytest.fixture
def page(context):
    return context.new_page()
