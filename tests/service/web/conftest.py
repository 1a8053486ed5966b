import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium
from tests.support.page import Page

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")  # its event loop would stop other modules from starting theirs
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def visit(browser):
    """Whatever a test does, the page throws nothing, breaks no policy and asks no other host."""
    context, pages = browser.new_context(), []

    def open_page(deployment, address=""):
        pages.append(Page(context.new_page(), deployment))
        return pages[-1].go(address)

    yield open_page
    context.close()
    assert [fault for page in pages for fault in page.faults] == []
