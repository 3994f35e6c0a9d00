"""axe-core on every page, in each state that adds something to it."""

import os
from pathlib import Path
from typing import Literal

import windows
from playwright.sync_api import Page, expect
from windows import button, edit

DIFF = "--- a\n+++ b\n@@ -1 +1 @@\n-old\n+new\n" + " same\n" * 40
SERIOUS = """async () => (await axe.run()).violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`))"""


class LightOnADesktop(windows.Windows):
    scheme: Literal["light", "dark"] = "light"

    def violations(self, page: Page) -> list[str]:
        page.wait_for_load_state()
        page.evaluate("document.querySelectorAll('details').forEach((fold) => { fold.open = true })")
        page.evaluate(Path(os.environ["AXE"]).read_text())
        return list(page.evaluate(SERIOUS))

    def check(self, page: Page, words: str) -> None:
        expect(page.get_by_text(words).first).to_be_visible()
        with self.subTest(words):
            self.assertEqual(self.violations(page), [])
            self.assertEqual(page.evaluate("document.documentElement.scrollWidth"), self.width)
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{self.width}-{words}.png", full_page=True)

    def test_nothing_serious_on_any_page(self) -> None:
        world = self.world
        world.turn_slack_on()
        inputs: dict[str, object] = {"order": "ord_42", "amount": 900}
        refund = world.open("refund", "Refund ord_42", inputs, attachments=[{"name": "a.diff", "text": DIFF}])
        doubtful = world.open("refund", "Refund ord_7", inputs | {"amount": 7})
        asked = [
            {"id": "plan", "label": "Which plan?", "options": ["Basic", "Pro"]},
            {"id": "why", "label": "Why?"},
        ]
        question = world.open("question", "Choose a plan", {}, questions=asked)
        restart = world.open("restart", "Restart db1", {"host": "db1"})
        page, console = self.blank_window(scheme=self.scheme), f"{world.env['SIGNOFF_URL']}/console/"

        page.goto(console)
        self.check(page, "You are not signed in")
        page.goto(console + "sign-in?code=spent")
        self.check(page, "That link has expired")
        page.goto(world.sign_in_link("ana"))
        self.check(page, "This link works once")
        button(page, "Sign in").click()

        world.payments.status = 504
        page.goto(console + doubtful)
        button(page, "Approve").click()
        self.check(page, "What really happened?")
        page.goto(console + refund)
        edit(page, "a lot")
        button(page, "Approve with edits").click()
        self.check(page, "Nothing was approved")
        page.locator("[name='input.amount']").fill("800")
        button(page, "Approve with edits").click()
        self.check(page, "Your yes is counted")

        for address, words in [
            ("", "Waiting on you"),
            (question, "Which plan?"),
            (restart, "Stop the countdown"),
            (f"attachment?gate={refund}&name=a.diff", "Back to the gate"),
            (f"attachment?gate={refund}&name=a.diff&find=e", "Found in"),
            ("history?search=refund", "More filters"),
            ("request", "What do you need?"),
            ("request?kind=access", "Send the request"),
            ("away", "The day that you are back"),
            ("admin", "Missing messages"),
            ("try?kind=refund&when=true", "It would have released"),
            ("record", "Changes to the configuration"),
            ("gate_0", "Not found"),
            (f"together?gate={refund}&gate={question}&gate={restart}", "Decide together"),
        ]:
            page.goto(console + address)
            self.check(page, words)
        button(page, "Reject 1 ticked").click()
        self.check(page, "What came of each")

        page.evaluate("document.querySelector('main').append(document.createElement('input'))")
        self.assertEqual(len(self.violations(page)), 1, "the check should see a box without a label")


class DarkOnAPhone(LightOnADesktop):
    width, scheme = windows.PHONE, "dark"
