"""Opens the dashboard in Chromium, and fails unless every chart has data. `scripts/superset --check` runs this.

It saves the manual's screenshot, and the queries that Superset sent, which the tests run without Superset.
"""

import os
import shutil
import sys
import time
import urllib.request
from pathlib import Path
from typing import Any

from playwright.sync_api import Page, Response, expect, sync_playwright

HERE = Path(__file__).parent
SCREENSHOT = HERE.parents[1] / "docs/images/dashboard.png"
CHARTS = len(list(HERE.glob("dashboard/charts/*.yaml")))
PATIENCE_SECONDS = 180
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def wait_for_server(address: str) -> None:
    for _ in range(PATIENCE_SECONDS):
        try:
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{address}/health").close()
            return
        except OSError:
            time.sleep(1)
    sys.exit(f"Superset does not answer at {address}")


def sign_in(page: Page) -> None:
    page.goto("/login/")
    page.fill("#username", "admin")
    page.fill("#password", os.environ["SUPERSET_PASSWORD"])
    page.press("#password", "Enter")
    page.wait_for_url("**/welcome/")


def open_dashboard(page: Page) -> dict[str, Any]:
    """Each chart's result, by its name, once all are drawn."""
    responses: list[Response] = []
    page.on("response", lambda response: responses.append(response))
    charts = page.request.get("/api/v1/dashboard/credence/charts").json()["result"]
    page.goto("/superset/dashboard/credence/?standalone=1")
    expect(page.locator(".chart-container .slice_container")).to_have_count(CHARTS, timeout=PATIENCE_SECONDS * 1000)
    page.wait_for_load_state("networkidle")
    asked = [response for response in responses if "/api/v1/chart/data" in response.url]
    if failed := [response.text() for response in asked if not response.ok]:
        sys.exit(f"a query failed: {failed}")
    answers = {(it.request.post_data_json or {})["form_data"].get("slice_id"): it.json()["result"][0] for it in asked}
    return {chart["slice_name"]: answers[chart["id"]] for chart in charts}


def main(address: str) -> None:
    wait_for_server(address)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=QUIET, chromium_sandbox=os.geteuid() != 0
        )
        page = browser.new_page(base_url=address, viewport={"width": 1440, "height": 1740})
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.route(lambda url: not url.startswith(address), lambda route: route.abort())
        sign_in(page)
        results = dict(sorted(open_dashboard(page).items()))
        if empty := [name for name, found in results.items() if not any(any(row.values()) for row in found["data"])]:
            sys.exit(f"no data in {empty}")
        # The bars grow for a second after they are drawn.
        page.wait_for_timeout(3000)
        page.screenshot(path=SCREENSHOT)
    queries = "".join(f"\n-- {name}\n{found['query'].strip().rstrip(';')};\n" for name, found in results.items())
    (HERE / "queries.sql").write_text(f"-- What Superset sends for each chart. check.py writes this file.\n{queries}")
    print(f"All {len(results)} charts have data. The screenshot is {SCREENSHOT}")


if __name__ == "__main__":
    main(sys.argv[1])
