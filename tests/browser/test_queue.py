"""Working through a long queue, and the browser's part in signing in."""

import re
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import windows
from playwright.sync_api import expect
from windows import button, link, open_gate
from world import World


class Refunds(windows.Windows):
    def open_refunds(self, count: int) -> None:
        """The first is the most urgent, and the oldest."""
        for number in range(1, count + 1):
            inputs: dict[str, object] = {"order": f"ord_{number}", "amount": number}
            self.world.open("refund", f"Refund {number}.", inputs, ttl=f"{60 + number}m")


class OnADesktop(Refunds):
    def test_eighty_gates_are_cleared_with_two_presses_and_one_that_changed_is_left(self) -> None:
        self.open_refunds(80)
        ana, ben = self.window("ana"), self.window("ben")
        expect(ana.get_by_role("heading", name="Waiting on you 80")).to_be_visible()

        link(ana, "Read these 50 together").click()
        expect(ana.locator(".action")).to_have_count(50)
        ana.get_by_label("Decide “Refund 2.”").uncheck()
        windows.edit(open_gate(ben, "Refund 3."), "999")
        button(ben, "Approve with edits").click()
        expect(ben.get_by_text("Your yes is counted")).to_be_visible()
        button(ana, "Approve 49 ticked").click()

        expect(ana.locator(".results .badge.good")).to_have_count(48)
        expect(ana.locator(".results li", has_text="Refund 3.")).to_contain_text("Someone edited this")
        expect(button(ana, "Approve 0 ticked")).to_be_visible()
        link(ana, "Back to the queue").click()
        link(ana, "Read these 32 together").click()
        expect(ana.get_by_label("Decide “Refund 3.”")).not_to_be_checked()
        button(ana, "Approve 31 ticked").click()
        link(ana, "Back to the queue").click()
        expect(ana.get_by_role("heading", name="Waiting on you 1")).to_be_visible()
        expect(ana.get_by_role("heading", name="Also open")).to_have_count(0)
        amounts = sorted(str(sent) for sent in self.world.payments.received)
        self.assertEqual(amounts, sorted(str({"amount": number}) for number in range(1, 81) if number != 3))

    def test_a_batch_keeps_its_comment_to_itself_and_leaves_out_a_gate_with_a_draft(self) -> None:
        self.open_refunds(3)
        ana = self.window("ana")
        windows.edit(open_gate(ana, "Refund 2."), "20")
        link(ana, "Back to the queue").click()
        link(ana, "Read these 3 together").click()
        expect(ana.get_by_text("own page is not sent from here").locator("visible=true")).to_have_count(1)
        ana.get_by_label("Decide “Refund 3.”").uncheck()
        ana.locator("[name=comment]").fill("A fraud")

        with ana.expect_navigation():
            button(ana, "Reject 1 ticked").click()

        expect(ana.locator(".results li")).to_have_count(1)
        expect(ana.locator("[name=comment]")).to_have_value("")
        open_gate(ana, "Refund 3.")
        ana.go_back()
        expect(ana.locator(".action")).to_have_count(2)
        expect(button(ana, "Approve 0 ticked")).to_be_visible()


class OnAPhone(OnADesktop):
    width = windows.PHONE


class AtAnySize(Refunds):
    def test_the_keys_go_through_the_queue_and_none_decides(self) -> None:
        self.open_refunds(3)
        ana = self.window("ana")

        def press(keys: str, heading: str) -> None:
            ana.wait_for_load_state()
            for key in keys.split():
                ana.keyboard.press(key)
            expect(ana.get_by_role("heading", name=heading).first).to_be_visible()

        press("j j k Enter", "Refund 1.")
        press("a r c n p", "Refund 1.")
        expect(ana.locator("[name=comment]")).to_have_value("np")
        self.assertEqual(self.world.payments.received, [])
        press("Tab a Enter", "Succeeded")
        press("n", "Refund 2.")
        press("p", "Refund 3.")
        press("u", "Waiting on you 2")
        press("j x j x", "Waiting on you 2")
        self.world.ask()
        expect(ana.get_by_role("heading", name="Waiting on you 3")).to_be_visible()
        press("t", "Decide together")
        expect(ana.locator("article header h2")).to_have_text(["Refund 2.", "Refund 3."])

    def test_the_keys_can_be_turned_off(self) -> None:
        self.open_refunds(1)
        ana = self.window("ana")
        ana.keyboard.press("?")
        ana.get_by_label("Use these keys").uncheck()

        open_gate(ana, "Refund 1.").keyboard.press("a")

        expect(button(ana, "Approve")).not_to_be_focused()

    def test_a_search_is_by_the_readers_own_days(self) -> None:
        self.open_refunds(2)
        # It is never the same day in both.
        for zone, elsewhere in [
            ("Pacific/Kiritimati", "Pacific/Pago_Pago"),
            ("Pacific/Pago_Pago", "Pacific/Kiritimati"),
        ]:
            ana = self.sign_in(self.blank_window(zone=zone), "ana")
            link(ana, "History").click()
            ana.get_by_label("Words or id").fill("ORD_2 charged")
            ana.get_by_text("More filters").click()
            for place, count in [(zone, 1), (elsewhere, 0)]:
                for label in ["From", "Up to"]:
                    ana.get_by_label(label, exact=True).fill(str(datetime.now(ZoneInfo(place)).date()))
                with ana.expect_navigation():
                    button(ana, "Search").click()
                expect(ana.locator(".rows > li")).to_have_count(count)

    def test_signing_in_survives_a_double_press_and_returns_to_the_page(self) -> None:
        gate = self.world.open("refund", "Refund ord_42", {"order": "ord_42", "amount": 1})
        ana = self.blank_window()
        ana.goto(f"{self.world.env['SIGNOFF_URL']}/console/{gate}/")
        expect(ana.get_by_text("You are not signed in")).to_be_visible()
        ana.goto(self.world.sign_in_link("ana"))
        # The first press arrives, and its answer does not.
        ana.evaluate("""() => fetch('sign-in', {
            method: 'POST', credentials: 'omit', redirect: 'manual',
            body: new URLSearchParams(new FormData(document.forms[0])),
        })""")

        button(ana, "Sign in").click()

        expect(ana.get_by_role("heading", name="Refund ord_42")).to_be_visible()

    def test_an_old_tab_follows_a_change_of_person_and_forgets_their_draft(self) -> None:
        old = self.window("ana")
        old.goto(old.url + "request?kind=access")
        old.get_by_label("Reason").fill("Only for ana")

        self.sign_in(old.context.new_page(), "ben")

        expect(old.locator(".who")).to_have_text("ben")
        expect(old.get_by_label("Reason")).to_have_value("")

    def test_two_servers_on_one_host_keep_their_own_sessions(self) -> None:
        page = self.window("ana")
        first = page.url
        self.world = World(self.enterContext(ExitStack()), Path(__file__).with_name("signoff.toml"))

        self.sign_in(page, "ben").goto(first)

        expect(page.locator(".who")).to_have_text(re.compile("ana"))
