"""A server for each test, and an approver to decide what the test asks."""

import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx
from signoff_client import AsyncSignoff, Signoff
from world import World

# How long to wait for something that should happen. Never a speed limit.
PATIENCE = 30


class Case(unittest.IsolatedAsyncioTestCase):
    def setUp(self):
        self.threads = ThreadPoolExecutor()
        self.addCleanup(self.threads.shutdown, wait=False)
        self.world = World(self.enterContext(ExitStack()), Path(__file__).with_name("signoff.toml"))
        self.url, self.token = (
            self.world.env["SIGNOFF_URL"],
            self.world.run("token", "create", "--agent", "bot"),
        )
        self.signoff, self.async_signoff = Signoff(self.url, self.token), AsyncSignoff(self.url, self.token)
        headers = {"Authorization": f"Bearer {self.world.run('token', 'create', '--person', 'ana')}"}
        self.ana = self.enterContext(httpx.Client(base_url=self.url, headers=headers, trust_env=False))

    def gates(self, query=""):
        return self.ana.get(f"/v1/gates?{query}").raise_for_status().json()["gates"]

    def gate_that_is(self, state):
        give_up_at = time.monotonic() + PATIENCE
        while not (found := self.gates(f"state={state}")):
            self.assertLess(time.monotonic(), give_up_at, f"no gate is {state}: {self.gates()}")
            time.sleep(0.02)
        return found[0]

    def approve(self, **edits):
        gate = self.gate_that_is("pending")
        vote = {"digest": gate["digest"], "input": edits}
        self.ana.post(f"/v1/gates/{gate['id']}/approve", json=vote).raise_for_status()

    def reject(self, comment):
        gate = self.gate_that_is("pending")
        self.ana.post(f"/v1/gates/{gate['id']}/reject", json={"comment": comment}).raise_for_status()

    def meanwhile(self, step, *args, **kwargs):
        """Runs `step` on another thread. The test fails if it does."""
        running = self.threads.submit(step, *args, **kwargs)
        self.addCleanup(running.result, PATIENCE)
        return running
