"""For the tests in Python: the real binary without Slack, and a payments service for it to act on."""

import json
import os
import re
import subprocess
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import ProxyHandler, Request, build_opener

BINARY = Path(os.environ.get("SIGNOFF_BINARY", "target/debug/signoff")).resolve()


class Payments(ThreadingHTTPServer):
    """Keeps the JSON of each POST, and answers it with `status` while `may_answer` is set. It is also a
    Slack that takes every message."""

    def __init__(self) -> None:
        self.received: list[object] = []
        self.status = 201
        self.may_answer = threading.Event()
        self.may_answer.set()
        payments = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                self.send_response_only(200)
                self.end_headers()
                self.wfile.write(b'{"owner": "Billing <b>team</b>"}')

            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                if self.path.startswith("/api/"):
                    posted = {"ok": True, "channel": "C0OPS", "ts": f"{time.time():.6f}"}
                    self.send_response_only(200)
                    self.end_headers()
                    self.wfile.write(json.dumps(posted | {"user_id": "U0BOT", "team_id": "T0"}).encode())
                    return
                payments.received.append(json.loads(body))
                payments.may_answer.wait()
                self.send_response_only(payments.status)
                self.send_header("content-length", "0")
                self.end_headers()

        super().__init__(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.serve_forever, daemon=True).start()


class World:
    def __init__(self, cleanup: ExitStack, configuration: Path) -> None:
        self.payments = cleanup.enter_context(Payments())
        cleanup.callback(self.payments.shutdown)
        self.folder = Path(cleanup.enter_context(TemporaryDirectory()))
        target = f"http://127.0.0.1:{self.payments.server_port}"
        (self.folder / "signoff.toml").write_text(configuration.read_text().replace("$TARGET", target))
        self.env = {"SLACK_API_URL": "http://127.0.0.1:9/api", "SIGNOFF_LISTEN": "127.0.0.1:0"}
        self.token = ""
        self.start_server()
        cleanup.callback(self.stop_server)

    def turn_slack_on(self) -> None:
        """A veto window starts only once its card is posted."""
        self.stop_server()
        api = f"http://127.0.0.1:{self.payments.server_port}/api"
        self.env |= {"SLACK_API_URL": api, "SLACK_BOT_TOKEN": "xoxb-test", "SLACK_SIGNING_SECRET": "test"}
        self.start_server()

    def start_server(self) -> None:
        self.server = subprocess.Popen(
            [BINARY, "serve"],
            cwd=self.folder,
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        log = ""
        for line in self.server.stdout or []:
            log += line
            if found := re.search(r"listening on (http://([\d.]+:\d+))", line):
                self.env |= {"SIGNOFF_URL": found[1], "SIGNOFF_LISTEN": found[2]}
                return
        raise AssertionError(f"the server did not start:\n{log}")

    def stop_server(self) -> None:
        self.server.kill()
        self.server.communicate()

    def run(self, *args: str, token: str | None = None) -> str:
        env = self.env | ({"SIGNOFF_TOKEN": token} if token else {})
        ran = subprocess.run([BINARY, *args], cwd=self.folder, env=env, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout.strip()

    def sign_in_link(self, person: str) -> str:
        return self.run("ui", token=self.run("token", "create", "--person", person))

    def ask(self, title: str = "Refund ord_42", **inputs: object) -> None:
        self.open("refund", title, {"order": "ord_42", "amount": 120} | inputs)

    def open(self, kind: str, title: str, inputs: dict[str, object], **more: object) -> str:
        """Returns the gate's id."""
        self.token = self.token or self.run("token", "create", "--agent", "support-bot")
        sent = {"kind": kind, "title": title, "context": "Charged twice", "input": inputs} | more
        headers = {"authorization": f"Bearer {self.token}", "content-type": "application/json"}
        request = Request(f"{self.env['SIGNOFF_URL']}/v1/gates", json.dumps(sent).encode(), headers)
        with build_opener(ProxyHandler({})).open(request) as reply:
            return str(json.load(reply)["id"])
