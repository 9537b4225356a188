import pytest
from playwright.sync_api import sync_playwright

import bnlearn_cli as bn
from tests.report.browser import BROWSERS, DESKTOP, launch_browser

EVENTS = "request", "dialog", "pageerror", "console"


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    with sync_playwright() as playwright:
        browser = launch_browser(playwright, request.param)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def page_of(browser):
    """Cache one page per device, since creating a page takes as long as most tests."""
    pages = {}

    def get_page(device):
        if (key := repr(device)) not in pages:
            pages[key] = browser.new_context(**DESKTOP | device).new_page()
            pages[key].set_default_timeout(10_000)
        return pages[key]

    return get_page


@pytest.fixture
def visit(page_of, tmp_path):
    """Open a network's report; at teardown, assert no errors, dialogs or external requests."""
    events, pages = [], []

    def record_event(event):
        events.append(event)

    def open_report(network, **device):
        report = tmp_path / f"report-{len(pages)}.html"
        bn.save(network, report, title="the shop")
        page = page_of(device)
        for kind in EVENTS if page not in pages else ():
            page.on(kind, record_event)
        pages.append(page)
        page.bring_to_front()
        page.goto(report.as_uri())
        return page

    yield open_report
    for page in set(pages):
        for kind in EVENTS:
            page.remove_listener(kind, record_event)
    report_directory_uri = tmp_path.as_uri()
    assert [
        event for event in events if not getattr(event, "url", "").startswith(report_directory_uri)
    ] == []
