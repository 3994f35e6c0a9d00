"""The console in headless Chromium. `.ci/run browser` runs these."""

from datetime import date, timedelta

from playwright.sync_api import Locator, Page, expect
from windows import Windows, button, edit, open_gate


def tab_to(page: Page, control: Locator) -> None:
    for _ in range(30):
        page.keyboard.press("Tab")
        if control.evaluate("control => control === document.activeElement"):
            return
    raise AssertionError(f"the Tab key never reached {control}")


class Console(Windows):
    def test_sign_in_edit_approve_and_see_the_outcome_arrive(self) -> None:
        ana = self.window("ana")
        expect(ana.get_by_text("Nothing is waiting on you")).to_be_visible()
        self.assertEqual(ana.evaluate("document.cookie"), "")

        self.world.ask(note="\nTwo\r\nlines\0")
        expect(ana).to_have_title("(1) Queue · signoff")
        edit(open_gate(ana), "100")
        self.world.payments.may_answer.clear()
        button(ana, "Approve with edits").click()
        expect(ana.get_by_role("heading", name="signoff is doing it now")).to_be_visible()

        self.world.payments.may_answer.set()
        expect(ana.get_by_role("heading", name="Succeeded: 201 Created")).to_be_visible()
        expect(ana.locator(".diff del, .diff ins")).to_have_text(["120", "100"])
        self.assertEqual(self.world.payments.received, [{"amount": 100, "note": "\nTwo\r\nlines\0"}])

    def test_two_windows_race_and_the_loser_is_told(self) -> None:
        self.world.ask()
        ana, ben = self.window("ana"), self.window("ben")
        # Ben's window hears no news, as in the instant before an update arrives.
        ben.route(
            "**/gate_*",
            lambda route: route.abort() if route.request.resource_type == "fetch" else route.fallback(),
        )
        open_gate(ana)
        open_gate(ben)

        button(ana, "Approve").click()
        expect(ana.get_by_role("heading", name="Succeeded")).to_be_visible()
        button(ben, "Reject").click()

        expect(ben.get_by_role("alert")).to_have_text("ana approved this first, so nothing was changed.")
        self.assertEqual(self.world.payments.received, [{"amount": 120}])

    def test_a_window_left_open_loses_its_buttons_once_someone_decides(self) -> None:
        self.world.ask()
        ana, ben = open_gate(self.window("ana")), open_gate(self.window("ben"))
        edit(ben, "90")

        button(ana, "Reject").click()

        expect(ben.locator("#standing")).to_contain_text("ana rejected")
        expect(ben.locator("main button:visible")).to_have_count(0)

    def test_an_update_keeps_what_was_typed(self) -> None:
        self.world.ask(amount=900)
        ana, ben = open_gate(self.window("ana")), open_gate(self.window("ben"))
        ben.locator("[name=comment]").fill("Half a thought")

        button(ana, "Approve").click()

        expect(ben.locator("#timeline")).to_contain_text("ana said yes")
        expect(ben.locator("[name=comment]")).to_have_value("Half a thought")
        expect(ben.locator("[name=comment]")).to_be_focused()

    def test_an_action_never_changes_under_its_reader(self) -> None:
        self.world.ask(amount=900)
        ana, ben = open_gate(self.window("ana")), open_gate(self.window("ben"))

        edit(ana, "9999")
        button(ana, "Approve with edits").click()

        expect(ben.get_by_role("alert")).to_contain_text("Someone has edited this")
        expect(ben.locator(".action")).to_contain_text('"amount": 900')
        button(ben, "Approve").click()
        expect(ben.locator(".action")).to_contain_text('"amount": 9999')
        self.assertEqual(self.world.payments.received, [])

    def test_the_keyboard_is_enough_and_enter_in_a_box_decides_nothing(self) -> None:
        self.world.ask()
        ana = self.window("ana")

        tab_to(ana, ana.get_by_role("link", name="Refund ord_42"))
        with ana.expect_navigation():
            ana.keyboard.press("Enter")
        tab_to(ana, ana.get_by_text("Edit before approving"))
        ana.keyboard.press("Enter")
        tab_to(ana, ana.get_by_label("amount"))
        ana.keyboard.type("7\n5")
        tab_to(ana, button(ana, "Approve with edits"))
        ana.keyboard.press("Enter")

        expect(ana.get_by_role("heading", name="Succeeded")).to_be_visible()
        self.assertEqual(self.world.payments.received, [{"amount": 75}])

    def test_deciding_needs_no_script(self) -> None:
        self.world.ask()
        ana = open_gate(self.window("ana", scripts=False))

        button(ana, "Approve").click()

        expect(ana.locator("#standing")).to_contain_text("ana approved through the console")

    def test_a_page_says_when_it_is_cut_off_and_then_catches_up(self) -> None:
        ana = self.window("ana")

        self.world.stop_server()
        expect(ana.get_by_text("signoff cannot be reached")).to_be_visible()
        self.world.start_server()
        self.world.ask()

        expect(ana.get_by_role("link", name="Refund ord_42")).to_be_visible()
        expect(ana.get_by_text("signoff cannot be reached")).to_be_hidden()

    def test_ask_on_a_phone_mend_a_mistake_get_access_and_end_it(self) -> None:
        ana, ben = self.window("ana"), self.window("ben", width=320)
        ben.get_by_role("link", name="Request", exact=True).click()
        ben.get_by_role("link", name="Read the production database").click()
        ben.get_by_label("Table").select_option("orders")
        ben.get_by_label("For how long").fill("3 days")
        ben.get_by_label("Reason").fill("Chasing a double charge")
        button(ben, "Send the request").click()

        expect(ben.get_by_label("For how long")).to_be_focused()
        expect(ben.get_by_label("Reason")).to_have_value("Chasing a double charge")
        self.assertEqual(ben.evaluate("document.documentElement.scrollWidth"), 320)
        ben.get_by_label("For how long").fill("2 hours")
        button(ben, "Send the request").click()

        ana.get_by_role("link", name="Let ben read orders for 2").click()
        expect(ana.locator(".checked dd")).to_have_text("Billing <b>team</b>")
        button(ana, "Approve").click()
        expect(ben.get_by_role("heading", name="Ends in")).to_be_visible()
        self.assertEqual(ben.evaluate("document.documentElement.scrollWidth"), 320)
        button(ben, "End now").click()

        expect(ana.get_by_role("heading", name="Taken back")).to_be_visible()
        self.assertEqual(self.world.payments.received, [{"add": "ben"}, {"remove": "ben"}])

    def test_on_a_phone_go_away_break_the_glass_and_review_it(self) -> None:
        ana, ben = self.window("ana", width=320), self.window("ben", width=320)
        ana.get_by_role("link", name="Away").click()
        ana.get_by_label("The day that you are back").fill(str(date.today() + timedelta(days=7)))
        button(ana, "Save").click()
        expect(ana.get_by_text("You are away until")).to_be_visible()
        ana.get_by_role("button", name="m back").click()
        expect(ana.get_by_text("You are away until")).to_be_hidden()

        self.world.open("failover", "Fail over to Dublin", {})
        ben.get_by_role("link", name="Fail over to Dublin").click()
        button(ben, "More time").click()
        expect(ben.locator("#timeline")).to_contain_text("more time")
        ben.get_by_text("In an emergency").click()
        ben.get_by_label("What is the emergency?").fill("Frankfurt is down")
        self.assertEqual(ben.evaluate("document.documentElement.scrollWidth"), 320)
        button(ben, "Break glass").click()
        expect(ben.get_by_role("heading", name="Succeeded")).to_be_visible()
        expect(button(ben, "Mark as reviewed")).to_have_count(0)

        ana.get_by_role("link", name="Admin").click()
        expect(ana.get_by_role("heading", name="Needs someone")).to_be_visible()
        self.assertEqual(ana.evaluate("document.documentElement.scrollWidth"), 320)
        ana.locator(".alerts a").click()
        button(ana, "Mark as reviewed").click()
        expect(ben.get_by_text("Reviewed by ana")).to_be_visible()
        self.assertEqual(self.world.payments.received, [{}])

    def test_every_page_fits_a_phone_and_follows_dark_mode(self) -> None:
        self.world.ask(f"Refund ord_42 <b>{'w' * 200}</b>", note="w" * 500)
        ana = self.window("ana", width=320, scheme="dark")

        for name in ["Admin", "Away", "Request", "History", "Queue", "Refund ord_42 <b>"]:
            with ana.expect_navigation():
                ana.get_by_role("link", name=name).click()
            self.assertEqual(ana.evaluate("document.documentElement.scrollWidth"), 320, name)
            expect(ana.locator("body")).to_have_css("background-color", "rgb(18, 21, 20)")
