"""`signoff demo` at a terminal, with the console beside it."""

import os
import pty
import re
import subprocess

import windows
from world import BINARY


class Demo(windows.Windows):
    def test_a_link_can_be_had_again_and_a_decision_is_said_to_be_where_it_was(self) -> None:
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        env = {"SLACK_API_URL": "http://127.0.0.1:9/api"}
        demo = self.enterContext(subprocess.Popen([BINARY, "demo"], stdin=theirs, stdout=theirs, env=env))
        self.addCleanup(demo.kill)
        os.close(theirs)

        def read_until(pattern: str) -> re.Match[str]:
            printed = ""
            while not (found := re.search(pattern, printed, re.DOTALL)):
                printed += os.read(ours, 1).decode(errors="ignore")
            return found

        read_until("another amount: $")
        os.write(ours, b"l\n")
        page = self.blank_window()
        page.goto(read_until(r"The console: (\S+)\s")[1])
        windows.button(page, "Sign in").click()
        page.locator(".rows a").first.click()
        windows.button(page, "Approve").click()

        self.assertIn("(decided through the console)", read_until(".*another amount: $")[0])
        os.write(ours, b"y\n")
        self.assertNotIn("(decided", read_until(".*The agent is told")[0])
