"""Take the README's screenshot of the report."""

from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import bnlearn_cli as bn
from tests.report.browser import CHROMIUM, select_state
from tests.support import ROOT, SAMPLES

columns = ["Weather", "Traffic", "Distance", "Dispatch", "Late", "Complaint", "Damaged", "Refund"]
network = bn.fit(
    SAMPLES / "deliveries.csv",
    reading=bn.ReadOptions(columns=columns),
    tiers=["Weather,Distance", "Traffic,Dispatch", "Late,Damaged"],
)
with TemporaryDirectory() as output_directory, sync_playwright() as playwright:
    bn.save(network, Path(output_directory, "report.html"), title="deliveries")
    page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(
        viewport={"width": 1280, "height": 860}
    )
    page.goto(Path(output_directory, "report.html").as_uri())
    select_state(page, network, "Weather", "storm")
    page.click("#home")
    page.wait_for_selector("body[aria-busy=false]")
    page.screenshot(path=ROOT / "docs/report.png")
