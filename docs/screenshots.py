"""Take docs/playground.png and docs/review.png, of a server that has learnt from beer.stackexchange.com.

python -m docs.screenshots http://127.0.0.1:8000 "$(cat beer/admin-token)"
"""

import sys
from pathlib import Path

from playwright.sync_api import expect

from tests.fixtures.browser import chromium

TITLE = "Why does an IPA lose its hop aroma in the bottle?"
BODY = (
    "I kept a few bottles warm for three months, and they now taste sweet and stale. "
    "Would storing them cold preserve the hops?"
)


def main(url: str, admin_token: str) -> None:
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1180, "height": 600}, device_scale_factor=1.5)
        page.goto(url)
        page.get_by_label("Title").fill(TITLE)
        page.get_by_label("Body").fill(BODY)
        answer = page.locator("#answer")
        expect(answer).to_have_attribute("aria-busy", "false")
        page.get_by_role("button", name="Accept").first.click()
        expect(answer).to_have_attribute("aria-busy", "false")
        page.evaluate("document.activeElement.blur()")
        # One request's time on one machine is no measurement.
        page.locator("#timing").evaluate("node => node.remove()")
        page.mouse.move(0, 0)
        page.screenshot(path=Path(__file__).with_name("playground.png"), full_page=True, animations="disabled")

        page.set_viewport_size({"width": 860, "height": 300})
        page.goto(f"{url}/review")
        page.get_by_label("admin token").fill(admin_token)
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Likely missing").click()
        expect(page.locator("#item h2")).to_contain_text("Add")
        page.screenshot(path=Path(__file__).with_name("review.png"), full_page=True, animations="disabled")


if __name__ == "__main__":
    main(*sys.argv[1:])
