"""Headless Chromium, and a server for each test."""

import os
import shutil
import unittest
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright
from world import World

# How long to wait for something that should happen. Never a speed limit.
expect.set_options(timeout=30_000)

DESKTOP, PHONE = 1200, 320


def button(page: Page, name: str) -> Locator:
    return page.get_by_role("button", name=name, exact=True)


def link(page: Page, name: str) -> Locator:
    return page.get_by_role("link", name=name, exact=True)


def open_gate(page: Page, title: str = "Refund ord_42") -> Page:
    page.get_by_role("link", name=title).click()
    expect(page.get_by_role("heading", name=title, level=1)).to_be_visible()
    page.wait_for_load_state()
    return page


def edit(page: Page, amount: str) -> None:
    page.get_by_text("Edit before approving").click()
    page.get_by_label("amount").fill(amount)


class Windows(unittest.TestCase):
    browser: Browser
    width = DESKTOP

    @classmethod
    def setUpClass(cls) -> None:
        # The shell is the same engine without the browser around it, and takes half the time.
        installed = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        chromium = os.environ.get("CHROMIUM") or installed
        playwright = cls.enterClassContext(sync_playwright())
        cls.browser = cls.enterClassContext(playwright.chromium.launch(executable_path=chromium))

    def setUp(self) -> None:
        self.world = World(self.enterContext(ExitStack()), Path(__file__).with_name("signoff.toml"))
        self.faults: list[str] = []

    def tearDown(self) -> None:
        # A refusal's status is logged too, and is no fault. A breach of the page's policy is.
        self.assertEqual([fault for fault in self.faults if "Failed to load resource" not in fault], [])

    def blank_window(
        self,
        width: int | None = None,
        scheme: Literal["light", "dark"] = "light",
        scripts: bool = True,
        zone: str = "UTC",
    ) -> Page:
        width = width or self.width
        context = self.browser.new_context(
            viewport={"width": width, "height": 568 if width == PHONE else 800},
            has_touch=width == PHONE,
            color_scheme=scheme,
            java_script_enabled=scripts,
            timezone_id=zone,
        )
        context.on("weberror", lambda error: self.faults.append(error.error.message))
        context.on("console", lambda message: self.faults.append(message.text))
        return self.enterContext(context).new_page()

    def sign_in(self, page: Page, person: str) -> Page:
        """By a link from `signoff ui`."""
        page.goto(self.world.sign_in_link(person))
        button(page, "Sign in").click()
        expect(button(page, "Sign out")).to_be_visible()
        page.wait_for_load_state()
        return page

    def window(
        self,
        person: str,
        width: int | None = None,
        scheme: Literal["light", "dark"] = "light",
        scripts: bool = True,
    ) -> Page:
        """A browser of that person's own, on the queue."""
        return self.sign_in(self.blank_window(width, scheme, scripts), person)
