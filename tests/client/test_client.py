"""Asking and waiting, without the decorator."""

import asyncio

from case import Case
from signoff_client import Refused, Rejected, Signoff, SignoffError, StillWaiting

REFUND = {"input": {"amount": 120}, "title": "Refund ord_42", "context": "Charged twice"}


class Asking(Case):
    def test_a_wait_returns_what_signoff_did(self):
        gate = self.signoff.ask("refund", **REFUND)
        self.assertRaises(StillWaiting, gate.wait, timeout=0.05)
        self.approve(amount=100)

        done = self.signoff.get(gate.id).wait()

        self.assertEqual((done.state, done.input, done.edited), ("succeeded", {"amount": 100}, True))
        self.assertEqual((done.outcome["status"], self.world.payments.received), (201, [{"amount": 100}]))

    async def test_async_code_has_the_same_calls(self):
        gate = await self.async_signoff.ask("anything", **REFUND)
        self.approve()
        claimed = await (await gate.wait()).claim()
        self.assertEqual((await claimed.report("unknown", "No answer")).state, "unknown")
        self.assertEqual((await claimed.report("succeeded")).state, "succeeded")

        gate = await self.async_signoff.ask("refund", **REFUND)
        self.reject("Already refunded")
        with self.assertRaisesRegex(Rejected, "Already refunded"):
            await gate.wait()

    async def test_cancelling_a_wait_withdraws_the_gate_unless_the_caller_gave_the_key(self):
        for key, state in [(None, "withdrawn"), ("run 7 ✓", "pending")]:
            gate = await self.async_signoff.ask("refund", key=key, **REFUND)

            with self.assertRaises(TimeoutError):
                await asyncio.wait_for(gate.wait(), 0.05)

            self.assertEqual((await self.async_signoff.get(gate.id)).state, state)

    def test_a_question_gives_its_answers(self):
        questions = [{"id": "plan", "label": "Which?", "options": ["Fix", "Revert"]}]
        gate = self.signoff.ask("question", title="What now?", context="It is red", questions=questions)
        self.ana.post(f"/v1/gates/{gate.id}/answer", json={"answers": {"plan": "Fix"}}).raise_for_status()

        self.assertEqual(gate.wait().answers, {"plan": "Fix"})

    def test_a_key_finds_its_gate_and_refuses_another_request(self):
        gate = self.signoff.ask("refund", key="k1", **REFUND)

        self.assertEqual(self.signoff.ask("refund", key="k1", **REFUND).id, gate.id)
        with self.assertRaises(Refused) as raised:
            self.signoff.ask("refund", key="k1", **REFUND | {"title": "Another"})
        self.assertEqual(raised.exception.code, "idempotency_mismatch")
        self.assertEqual(gate.withdraw("Not needed").comment, "Not needed")

    def test_a_wrong_setting_is_named_and_no_token_is_quoted(self):
        self.assertRaisesRegex(SignoffError, "must be an address", Signoff, "signoff.example.com", self.token)
        with self.assertRaisesRegex(SignoffError, "Set SIGNOFF_TOKEN") as raised:
            Signoff(self.url, "hunter2\nmore")
        self.assertNotIn("hunter2", str(raised.exception))
        self.assertRaisesRegex(Refused, "unauthenticated", Signoff(self.url, "wrong").ask, "refund", **REFUND)
        elsewhere = Signoff(f"http://127.0.0.1:{self.world.payments.server_port}", "unused")
        self.assertRaisesRegex(SignoffError, "not as signoff does", elsewhere.get, "gate_1")
        self.assertRaises(ValueError, self.signoff.get, "../kinds")
