"""Everything that Chromium fetches for the workbench, with an empty cache."""

import shutil

from playwright.sync_api import sync_playwright

from tests.benchmarks.common import Figure, product
from tests.browser.conftest import NAMES, OFFLINE


def measure():
    with product() as (server, _, _), sync_playwright() as playwright:
        path = next(filter(None, map(shutil.which, NAMES)))
        page, fetched = playwright.chromium.launch(executable_path=path, args=OFFLINE).new_page(), []
        page.request.get(server.sign_in_link, max_redirects=0)
        page.on("requestfinished", lambda request: fetched.append(request))
        page.goto(server.url, wait_until="networkidle")
        yield Figure("requests", len(fetched))
        sizes = [request.sizes() for request in fetched]
        total = sum(size["responseBodySize"] + size["responseHeadersSize"] for size in sizes)
        yield Figure("received, with headers, KB", total / 1000, most=100)
