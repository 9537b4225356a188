"""Browsers for the report tests: Chromium, or an installed Firefox with BROWSERS=firefox.

Playwright drives Firefox through an unstable protocol, so their versions must be compatible.
"""

import os
import shutil

import pytest


def _find_executable(*names):
    return next(filter(None, map(shutil.which, names)), None)


CHROMIUM = _find_executable("chromium", "chromium-browser", "google-chrome")
FIREFOX = _find_executable("firefox", "firefox-esr")
BROWSERS = os.environ.get("BROWSERS", "").split() or ["chromium"] * bool(
    CHROMIUM or os.environ.get("CI")
)
DESKTOP = {"viewport": {"width": 1366, "height": 768}}
PHONE = {"viewport": {"width": 390, "height": 760}, "has_touch": True}


def launch_browser(playwright, name):
    if name == "chromium":
        return playwright.chromium.launch(executable_path=CHROMIUM)
    return playwright.firefox.launch(channel="moz-firefox", executable_path=FIREFOX)


def require_chromium(browser):
    if browser.browser_type.name != "chromium":
        pytest.skip("Playwright can do this only in Chromium")


def get_node_selector(network, name):
    return f"#n{list(network.nodes).index(name)}"


def select_state(page, network, name, state, button="Observe"):
    page.press(get_node_selector(network, name), "Enter")
    row = page.locator(".shown .chances tr").nth(network.nodes[name].states.index(state))
    row.get_by_role("button", name=button).click()


def read_probabilities(page, network):
    probabilities = page.eval_on_selector_all(
        ".chances",
        "tables => tables.map(table => "
        "[...table.querySelectorAll('data')].map(cell => +cell.value))",
    )
    return dict(zip(network.nodes, probabilities, strict=True))
