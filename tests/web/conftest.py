from contextlib import ExitStack

import pytest

from ledger.web.access import Access
from ledger.web.app import viewer
from tests.support.chromium import chromium
from tests.web.browsing import listening


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        yield context.new_page()


@pytest.fixture
def browse(page):
    """`browse(ledger)` starts a viewer, signs `page` in, and gives the URL to put a path after."""
    with ExitStack() as stack:

        def start(ledger):
            access = Access.of()
            port = stack.enter_context(listening(viewer(ledger, access)))
            page.goto(f"http://127.0.0.1:{port}{access.link.issue()}")
            return page.url.removesuffix("/runs")

        yield start
