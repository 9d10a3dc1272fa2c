import pytest

from tests.checker.browser import Checker
from tests.support.chromium import chromium
from tests.support.shell import cli


@pytest.fixture(scope="module")
def checker(tmp_path_factory):
    """What `ledger checker` prints, opened from a file in a Chromium that is offline."""
    path = tmp_path_factory.mktemp("checker") / "checker.html"
    path.write_text(cli("checker").out, encoding="utf-8")
    with chromium() as browser:
        page = browser.new_page(offline=True)
        page.set_default_timeout(120_000)
        yield Checker(page, path)
