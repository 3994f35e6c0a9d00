"""Nothing that is typed is lost: every form, and each thing that can interrupt it."""

from collections.abc import Callable
from datetime import date, timedelta

import windows
from playwright.sync_api import Page, expect
from windows import button, edit, link, open_gate

REFUND = {"order": "ord_42", "amount": 900}
PLAN = [{"name": "plan.txt", "text": "A line of the plan\n" * 3000}]


def fill_every_box(page: Page) -> dict[str, str]:
    for summary in page.locator("main details:not([open]):has([name]) > summary").all()[::-1]:
        summary.click()
    typed = {}
    boxes = page.locator("main form[method=post] :is(textarea, input[type=text], input[type=date])[name]")
    for number, box in enumerate(boxes.all(), 701):
        is_a_date = box.get_attribute("type") == "date"
        text = str(date.today() + timedelta(days=3)) if is_a_date else str(number)
        box.fill(text)
        form = box.evaluate("box => box.form.dataset.draft")
        typed[f"[data-draft='{form}'] [name='{box.get_attribute('name')}']"] = text
    assert typed, "the page has no box"
    return typed


def expect_still_there(page: Page, typed: dict[str, str]) -> None:
    for selector, text in typed.items():
        expect(page.locator(selector)).to_have_value(text)
        expect(page.locator(selector)).to_be_visible()


def expect_handed_back(page: Page, typed: dict[str, str]) -> None:
    boxes = page.locator("#unsent textarea")
    expect(boxes).to_have_count(len(typed))
    assert sorted(box.input_value() for box in boxes.all()) == sorted(typed.values())


def presses(page: Page, name: str) -> None:
    with page.expect_navigation():
        button(page, name).click()


class OnADesktop(windows.Windows):
    def interrupt_in_every_way(self, page: Page, *more: Callable[[], object]) -> dict[str, str]:
        def leave_and_return() -> None:
            with page.expect_navigation():
                link(page, "History").click()
            page.go_back()

        def lose_the_session() -> None:
            page.context.clear_cookies()
            page.reload()
            expect(page.get_by_text("You are not signed in")).to_be_visible()
            with page.expect_navigation():
                other_tab = self.sign_in(page.context.new_page(), "ana")
            other_tab.close()

        typed = fill_every_box(page)
        for interrupt in [*more, page.reload, leave_and_return, lose_the_session]:
            interrupt()
            expect_still_there(page, typed)
        return typed

    def test_a_pending_gate(self) -> None:
        self.world.open("refund", "Refund ord_42", REFUND, attachments=PLAN)
        ana, ben = open_gate(self.window("ana")), open_gate(self.window("ben"))

        def read_the_attachment() -> None:
            link(ana, "Search plan.txt").click()
            link(ana, "Back to the gate").click()

        def someone_votes() -> None:
            button(ben, "Approve").click()
            expect(ana.locator("#timeline")).to_contain_text("ben said yes")

        def someone_edits() -> None:
            edit(ben, "800")
            button(ben, "Approve with edits").click()
            link(ana, "Read it again").click()
            expect(ana.locator(".action")).to_contain_text('"amount": 800')

        def press_while_cut_off() -> None:
            address = ana.url
            self.world.stop_server()
            expect(ana.locator("#offline")).to_be_in_viewport()
            with ana.expect_event("framenavigated"):
                button(ana, "Reject").click()
            self.world.start_server()
            ana.goto(address)

        typed = self.interrupt_in_every_way(
            ana,
            read_the_attachment,
            lambda: presses(ana, "Park"),
            lambda: presses(ana, "Unpark"),
            lambda: presses(ana, "More time"),
            someone_votes,
            someone_edits,
            press_while_cut_off,
        )

        self.assertEqual(len(typed), 5)
        expect(ana.locator("#timeline").get_by_text("gave it more time")).to_have_count(1)
        button(ben, "Reject").click()
        expect_handed_back(ana, typed)
        ana.reload()
        expect_handed_back(ana, typed)

    def test_a_comment_that_came_too_late(self) -> None:
        self.world.ask()
        ana, ben = self.window("ana"), open_gate(self.window("ben"))
        # So that no update tells her first.
        ana.route(
            "**/gate_*",
            lambda route: route.fallback() if route.request.is_navigation_request() else route.abort(),
        )
        open_gate(ana).locator("[name=comment]").fill("Fine by me")
        presses(ben, "Reject")

        presses(ana, "Approve")
        ana.reload()

        expect_handed_back(ana, {"comment": "Fine by me"})

    def test_stopping_a_countdown(self) -> None:
        self.world.turn_slack_on()
        self.world.open("restart", "Restart db1", {"host": "db1"}, context="A long story\n" * 100)
        ana = open_gate(self.window("ana"), "Restart db1")
        for position in ["0", "document.body.scrollHeight / 2", "document.body.scrollHeight"]:
            ana.evaluate(f"scrollTo(0, {position})")
            for part in [ana.get_by_text("Goes ahead in 9m", exact=True), button(ana, "Stop the countdown")]:
                expect(part).to_be_in_viewport(ratio=1)
            expect(button(ana, "Approve")).to_be_in_viewport(ratio=1)

        typed = fill_every_box(ana)
        presses(ana, "Stop the countdown")

        expect(ana.locator("#timeline")).to_contain_text("The countdown stopped")
        expect_still_there(ana, typed)

    def test_a_wrong_value_has_the_focus_until_the_gate_moves_on(self) -> None:
        self.world.ask(note="A long note\n" * 60)
        ana, ben = open_gate(self.window("ana")), open_gate(self.window("ben"))
        edit(ana, "a lot")
        presses(ana, "Approve with edits")

        amount = ana.locator("[name='input.amount']")
        expect(amount).to_be_focused()
        expect(amount).to_have_accessible_description(
            "Nothing was approved: amount must be a number, such as 12 or 12.5."
        )
        expect(ana.locator(".fault")).to_be_in_viewport(ratio=1)
        ana.locator(".fault").click(trial=True)

        button(ben, "Approve").click()
        expect(ana.get_by_role("heading", name="Succeeded")).to_be_visible()
        expect(ana.get_by_text("Nothing was approved")).to_have_count(0)

    def test_what_was_sent_is_not_kept_and_a_yes_goes_with_an_edit(self) -> None:
        self.world.ask(amount=900)
        ana, ben = open_gate(self.window("ana")), open_gate(self.window("ben"))
        ana.locator("[name=comment]").fill("Fine by me")
        presses(ana, "Approve")
        expect(ana.get_by_text("Your yes is counted")).to_be_visible()
        expect(ana.locator("[name=comment]")).to_have_value("")

        edit(ben, "800")
        button(ben, "Approve with edits").click()

        expect(ana.get_by_text("Your yes is counted")).to_have_count(0)

    def test_the_button_says_that_an_empty_body_rejects(self) -> None:
        self.world.open("reply", "Reply to Sam", {"text": "Hello"})
        ana = open_gate(self.window("ana"), "Reply to Sam")
        ana.get_by_text("Edit before approving").click()

        ana.locator("[name='input.text']").fill(" ")

        expect(ana.locator("#buttons button:visible")).to_have_text(["Reject, since the text is empty"])

    def test_a_finding(self) -> None:
        self.world.payments.status = 504
        self.world.ask()
        ana = open_gate(self.window("ana"))
        button(ana, "Approve").click()
        expect(ana.get_by_text("What really happened?")).to_be_visible()

        self.interrupt_in_every_way(ana, lambda: presses(ana, "Record the finding"))

        ana.get_by_label("It failed").check()
        presses(ana, "Record the finding")
        expect(ana.get_by_role("heading", name="Failed")).to_be_visible()
        expect(ana.locator("#unsent")).to_be_hidden()

    def test_a_review_and_an_undo_by_hand(self) -> None:
        self.world.open("failover", "Fail over", {})
        ben = open_gate(self.window("ben"), "Fail over")
        fill_every_box(ben)
        presses(ben, "Break glass")
        ana = open_gate(self.window("ana"), "Fail over")
        self.interrupt_in_every_way(ana)

        ben.goto(ben.url.rsplit("/", 1)[0] + "/request?kind=access")
        ben.get_by_label("Table").select_option("orders")
        ben.get_by_label("Reason").fill("Curious")
        presses(ben, "Send the request")
        ana.goto(ben.url)
        presses(ana, "Approve")
        expect(button(ana, "End now")).to_be_visible()
        self.world.payments.status = 500
        presses(ana, "End now")
        expect(button(ana, "Record it as done by hand")).to_be_visible()
        self.interrupt_in_every_way(ana)

    def test_answers(self) -> None:
        asked = [
            {"id": "plan", "label": "Which plan?", "options": ["Basic", "Pro"]},
            {"id": "why", "label": "Why?"},
        ]
        self.world.open("question", "Choose a plan", {}, questions=asked)
        ana = open_gate(self.window("ana"), "Choose a plan")

        self.interrupt_in_every_way(
            ana, lambda: presses(ana, "Answer"), ana.get_by_label("Pro", exact=True).check
        )

        expect(ana.get_by_label("Pro", exact=True)).to_be_checked()

    def test_the_other_pages(self) -> None:
        gate = self.world.open("refund", "Refund ord_42", REFUND)
        ana = self.window("ana")
        console = ana.url
        for page, refused in [
            ("request?kind=access", "Send the request"),
            ("admin", "Save"),
            ("away", None),
            (f"together?gate={gate}", None),
        ]:
            with self.subTest(page):
                ana.goto(console + page)

                def be_refused(name: str | None = refused) -> None:
                    if name:
                        button(ana, name).first.click()
                        expect(ana.locator("[aria-invalid]").first).to_be_focused()

                self.interrupt_in_every_way(ana, be_refused)


class OnAPhone(OnADesktop):
    width = windows.PHONE
