"""Carrying out a flow, with or without an event loop."""

import asyncio
import logging
import os
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import httpx

from . import _flows as flows
from ._errors import SignoffError
from ._flows import Flow, Reply, Request
from ._state import GateState

T = TypeVar("T")
DEFAULT_URL = "http://127.0.0.1:7446"
TIMEOUT = httpx.Timeout(flows.LONGEST_POLL + 10, connect=5)
# Whoever interrupts a program wants it to end.
PATIENCE_WHEN_INTERRUPTED = 3.0

log = logging.getLogger("signoff_client")


def token_from_environment() -> str:
    token, file = os.environ.get("SIGNOFF_TOKEN"), os.environ.get("SIGNOFF_TOKEN_FILE")
    if token and file:
        raise SignoffError("SIGNOFF_TOKEN and SIGNOFF_TOKEN_FILE are both set. Unset one.")
    return Path(file).read_text("utf-8-sig") if file else token or ""


class Transport:
    """Each flow has a connection of its own, so one client serves any number of threads and event loops."""

    def __init__(self, url: str | None, token: str | None, patience: float) -> None:
        base = httpx.URL((url or os.environ.get("SIGNOFF_URL") or DEFAULT_URL).strip())
        if base.scheme not in ("http", "https"):
            raise SignoffError("SIGNOFF_URL must be an address such as https://signoff.example.com")
        token = (token or token_from_environment()).strip()
        # Checked here, or an error about the header would quote it.
        if not (token and token.isascii() and token.isprintable()):
            raise SignoffError(
                "Set SIGNOFF_TOKEN to an agent's token, from `signoff token create --agent NAME`."
            )
        self.patience = patience
        self._settings: dict[str, Any] = {
            "base_url": base,
            "headers": {"Authorization": f"Bearer {token}", "User-Agent": "signoff-python"},
            "timeout": TIMEOUT,
            "verify": httpx.create_ssl_context(),
            # A proxy's loopback is not this machine's.
            "trust_env": base.host not in ("localhost", "127.0.0.1", "::1"),
        }

    def run(self, flow: Flow[T]) -> T:
        with httpx.Client(**self._settings) as http:
            reply: Reply = None
            while True:
                try:
                    step = flow.send(reply)
                except StopIteration as end:
                    result: T = end.value
                    return result
                try:
                    reply = http.send(build(http, step)) if isinstance(step, Request) else pause(step)
                except httpx.RequestError as error:
                    reply = error

    async def run_async(self, flow: Flow[T]) -> T:
        async with httpx.AsyncClient(**self._settings) as http:
            reply: Reply = None
            while True:
                try:
                    step = flow.send(reply)
                except StopIteration as end:
                    result: T = end.value
                    return result
                try:
                    reply = await (
                        http.send(build(http, step)) if isinstance(step, Request) else asyncio.sleep(step)
                    )
                except httpx.RequestError as error:
                    reply = error

    def tell(self, flow: Flow[GateState], what: str) -> None:
        """For news whose loss must not hide what the caller's own code came to."""
        try:
            self.run(flow)
        except SignoffError as error:
            log.warning("signoff was not told %s: %s", what, error)

    async def tell_async(self, flow: Flow[GateState], what: str) -> None:
        # On a thread, which a second cancellation does not stop.
        await asyncio.shield(asyncio.get_running_loop().run_in_executor(None, self.tell, flow, what))

    @contextmanager
    def withdrawing(self, gate: GateState, *, keep: bool) -> Iterator[None]:
        """Withdraws the gate if the wait inside is interrupted, unless it is to be kept."""
        try:
            yield
        except (KeyboardInterrupt, SystemExit):
            if not keep:
                self.tell(*withdrawal(gate))
            raise

    @asynccontextmanager
    async def withdrawing_async(self, gate: GateState, *, keep: bool) -> AsyncIterator[None]:
        try:
            yield
        except (asyncio.CancelledError, KeyboardInterrupt, SystemExit):
            if not keep:
                await self.tell_async(*withdrawal(gate))
            raise


def build(http: httpx.Client | httpx.AsyncClient, request: Request) -> httpx.Request:
    return http.build_request(request.method, request.path, json=request.body, headers=request.headers)


def pause(seconds: float) -> Reply:
    time.sleep(seconds)
    return None


def withdrawal(gate: GateState) -> tuple[Flow[GateState], str]:
    flow = flows.withdraw(gate, "The requester stopped waiting.", PATIENCE_WHEN_INTERRUPTED)
    return flow, f"to withdraw {gate.id}"
